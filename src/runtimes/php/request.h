#pragma once

#include "capture/recipe.h"
#include "runtimes/php/vm.h"
#include "unwind/walk.h"

namespace hotline::php {

void copy_request(Recipe& recipe, const Vm& vm);

// Tells the requests of one worker apart.
class Requests {
 public:
  // The task is such as "GET /wiki/Main_Page", and the label a serial number. There is none between requests.
  void name_task(Walk& walk, const Vm& vm);

 private:
  uint64_t latest_start_ = 0;
  uint64_t serial_ = 0;
};

}  // namespace hotline::php
