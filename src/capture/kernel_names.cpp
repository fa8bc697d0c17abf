#include "capture/kernel_names.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <utility>

#include "base/embedded.h"
#include "base/error.h"

HOTLINE_EMBEDDED(kernel_name_bpf)

namespace hotline {

std::string KernelNames::name(Address address) {
  if (!std::exchange(tried_bpf_, true)) {
    try {
      bpf_.emplace(kernel_name_bpf()).load();
    } catch (const Error&) {
      bpf_.reset();
    }
  }
  if (!bpf_) return symbols_.name(address);

  struct {
    Address address;
    char name[248];
  } question{address};
  bpf_test_run_opts run{.sz = sizeof run, .ctx_in = &question, .ctx_size_in = sizeof question};
  bpf_prog_test_run_opts(bpf_program__fd(bpf_->program("name_address")), &run);
  // "name.isra.0 [module]", or the address itself.
  const std::string_view answer = question.name;
  return answer.starts_with("0x") ? "" : std::string(answer.substr(0, answer.find_first_of(". ")));
}

}  // namespace hotline
