#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/address.h"
#include "base/clock.h"

namespace hotline {

struct FoundImage;

// All that the pipeline and the runtimes learn from outside their events passes through here, so that a
// run can be frozen and replayed. This class itself is the machine that we run on, and keeps no state.
class Machine {
 public:
  static Machine& live();
  virtual ~Machine() = default;

  virtual Nanoseconds now(clockid_t clock) { return clock_now(clock); }
  // Reads the process of thread `tid` up to the first unreadable page, and says how much that was.
  virtual size_t read_memory(uint32_t tid, Address address, std::span<uint8_t> out);
  // For anything else. `question`, such as the path of a file in /proc, names what `find_out` gives.
  virtual std::string ask(const std::string& question, const std::function<std::string()>& find_out);
  virtual FoundImage ask_for_image(const std::string& question, const std::function<FoundImage()>& search);
};

}  // namespace hotline
