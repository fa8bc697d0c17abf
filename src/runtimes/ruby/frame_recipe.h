#pragma once

#include "runtimes/ruby/vm.h"

namespace hotline::ruby {

// The values that a recipe is given for each thread.
enum ThreadValue : unsigned {
  kContextSlot,  // The address of its ruby_current_ec, for a sleeper under musl, whose thread pointer is not
                 // known.
  kStackEnd,     // Its thread pointer, if its VM stack lies on its C stack.
};

Recipe make_recipe(const Vm& vm);

}  // namespace hotline::ruby
