#pragma once

#include <optional>

#include "capture/bpf/bpf_object.h"
#include "process/kernel_symbols.h"

namespace hotline {

// Names the running kernel's addresses. Reading /proc/kallsyms takes 70 ms, which is most of a short
// recording, so where BPF is allowed the kernel is asked for just the addresses that were sampled.
class KernelNames {
 public:
  // Empty if it is not known.
  std::string name(Address address);

 private:
  bool tried_bpf_ = false;
  std::optional<BpfObject> bpf_;
  KernelSymbols symbols_;
};

}  // namespace hotline
