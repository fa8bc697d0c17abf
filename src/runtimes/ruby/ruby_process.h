#pragma once

#include "runtimes/ruby/vm.h"
#include "unwind/runtime.h"

namespace hotline::ruby {

// Waits for the VM behind `mapping` to start, and gives up if it is not as its layout says.
std::unique_ptr<RuntimeProcess> make_process(RuntimeHost& host, const Mapping& mapping,
                                             const std::shared_ptr<Shared>& shared);

}  // namespace hotline::ruby
