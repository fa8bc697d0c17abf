#pragma once

#include <absl/container/flat_hash_map.h>

#include "capture/recipe.h"
#include "runtimes/php/vm.h"
#include "unwind/walk.h"

namespace hotline::php {

// `globals` are the SAPI's.
void copy_request(Recipe& recipe, const Vm& vm, Recipe::Value globals);

// Tells the requests of one worker apart.
class Requests {
 public:
  // The task is such as "GET /wiki/Main_Page", and the label a serial number. There is none between requests.
  void name_task(Walk& walk, const Vm& vm, const Globals& globals);

 private:
  struct Request {
    uint64_t start = 0;
    uint64_t serial = 0;
  };

  absl::flat_hash_map<uint32_t, Request> latest_;  // By thread.
  uint64_t serial_ = 0;
};

}  // namespace hotline::php
