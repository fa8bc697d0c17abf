#include "capture/bpf/bpf_sleepers.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/embedded.h"
#include "base/files.h"
#include "base/unique_fd.h"

HOTLINE_EMBEDDED(sleeper_bpf)

namespace hotline {

BpfSleepers::BpfSleepers() : object_(sleeper_bpf()) { object_.load(); }

std::string BpfSleepers::read(uint32_t tid) const {
  bpf_iter_link_info only{};
  only.task.tid = tid;
  const bpf_link_create_opts options{.sz = sizeof options, .iter_info = &only, .iter_info_len = sizeof only};
  const UniqueFd link(
      bpf_link_create(bpf_program__fd(object_.program("read_sleeper")), 0, BPF_TRACE_ITER, &options));
  const UniqueFd iterator(bpf_iter_create(link.get()));
  return read_to_end(iterator.get(), 1 << 16).value_or("");
}

}  // namespace hotline
