#pragma once

#include <string>

#include "php/engine.h"

namespace hotline::php {

// What a PHP tells its extensions about itself.
struct Build {
  int api_number = 0;
  std::string id;       // Such as "API420220829,NTS".
  std::string version;  // Such as "8.2".

  bool is_thread_safe() const { return id.find(",TS") != id.npos; }
};

// Loads engine.c as compiled for this PHP: with Hotline, in an earlier run, or now. `results_folder` takes it
// if the user has no cache. Throws an Error that says what to do.
const php_engine& load_engine(const Build& build, const std::string& results_folder);

}  // namespace hotline::php
