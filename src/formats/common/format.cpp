#include "formats/common/format.h"

#include "base/error.h"

namespace hotline {

void require_only_event(const Header& header, const OpenOptions& options) {
  if (options.event.empty() || options.event == header.event) return;
  fail("it has no event '{}', only {}; leave out --event", options.event,
       header.event.empty() ? header.unit : header.event);
}

}  // namespace hotline
