#pragma once

#include <string>

#include "php/engine.h"

namespace hotline::php {

// Call it whenever PHP starts up, which it does again in a server that reloads. Results go to `folder`.
void start_counting(const php_engine& engine, const std::string& folder);

}  // namespace hotline::php
