#pragma once

#include "runtimes/ruby/objects.h"
#include "runtimes/ruby/vm.h"

// Reading compiled code from the live process. All here throws BadStructure.

namespace hotline::ruby {

struct CodeHeader {
  uint64_t flags = 0;
  Address body = 0;
  BodyStart start{};
  Address outermost = 0;  // The code of the method, class or file around a block; else the code itself.
};

CodeHeader read_code_header(const Objects& objects, const Vm& vm, Address code);
std::shared_ptr<Body> read_body(Objects& objects, const Vm& vm, const CodeHeader& header,
                                Functions& functions);

// How many entries of a line table start at or before that word.
uint32_t rank_at(const kit::VmMemory& memory, Address ranks, uint32_t position);

}  // namespace hotline::ruby
