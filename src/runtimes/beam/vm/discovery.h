#pragma once

#include "runtimes/beam/vm/vm.h"

namespace hotline::beam {

// Finds each part of a VM by its shape and from the VM's own generated code, as a stripped OTP 29 has no
// symbols to go by. Throws what it could not find; a VM that is starting lacks much of it.
std::unique_ptr<Vm> discover_vm(const Release& release, const Memory& memory, Address data, size_t data_size);

}  // namespace hotline::beam
