#pragma once

#include <string>

#include "capture/bpf/bpf_object.h"

namespace hotline {

class BpfSleepers {
 public:
  BpfSleepers();
  // The thread's registers and kernel frames in wire format; empty if it is running or gone.
  std::string read(uint32_t tid) const;

 private:
  BpfObject object_;
};

}  // namespace hotline
