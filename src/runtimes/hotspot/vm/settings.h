#pragma once

#include "process/byte_change.h"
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
  bool compressed_class_pointers = true;  // JDK 27 has no other kind, and no flag.
  bool compact_headers = false;
  bool uses_zgc = false;
  bool has_generational_zgc = true;  // Or no choice.
  bool has_monitor_table = false;
  bool uses_buffers = true;
  bool is_tiered = false;
  bool refills_in_stubs = false;  // FastTLABRefill, to JDK 9.

  std::string program;        // The main class or jar, without its arguments.
  Address line_flag_row = 0;  // DebugNonSafepoints, in the table of flags.
  Address refill_flag_row = 0;
};

// What gives a flag that value. Nothing if someone has chosen its value, or if the table does not prove where
// it is.
std::optional<ByteChange> change_of_flag(const Vm& vm, Address row, bool to, const ElfFile& libjvm);

}  // namespace hotline::hotspot
