#pragma once

#include "runtimes/php/late_reader.h"

namespace hotline::php {

// From 8.4, an opline calls some built-in functions without a frame. It has the function's number.
class FramelessCalls {
 public:
  FramelessCalls(const Vm& vm, Functions& functions, LateReader& late)
      : vm_(vm), functions_(functions), late_(late) {}

  // Null for any other opline.
  Function* callee(const Opline& opline);
  // The code that such an opline calls; else 0.
  Address code(const Opline& opline);

 private:
  struct Callee {
    std::shared_ptr<Function> function;
    Address code = 0;
  };

  const Callee* find(const Opline& opline);

  const Vm& vm_;
  Functions& functions_;
  LateReader& late_;
  absl::flat_hash_map<uint32_t, Callee> callees_;
};

}  // namespace hotline::php
