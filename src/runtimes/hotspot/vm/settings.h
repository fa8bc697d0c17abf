#pragma once

#include "runtimes/hotspot/vm/layout.h"

namespace hotline::hotspot {

// How a JVM was started.
struct Settings {
  explicit Settings(const Vm& vm);

  // Each is a -XX flag.
  bool uses_compiler = false;
  bool debug_non_safepoints = false;
  bool uses_jvmci_compiler = false;
  bool compressed_oops = false;
  bool compressed_class_pointers = false;
  bool compact_headers = false;
  bool uses_zgc = false;

  std::string program;  // The main class or jar, without its arguments.
};

}  // namespace hotline::hotspot
