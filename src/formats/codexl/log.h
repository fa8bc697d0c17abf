#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"

// A .jcl file: the log in which CodeXL's JVMTI agent lists the code that a JVM generates.

namespace hotline::codexl {

struct LogRecord {
  bool unload = false;  // Then only `time` and `start` are set.
  uint64_t time = 0;    // Microseconds since 1970 on Linux; a raw counter on Windows.
  uint64_t start = 0;
  uint64_t size = 0;
  std::string source_file;  // Empty if unknown.
  std::string name;         // "java.util.HashMap::get(java.lang.Object)" or "Native Code::Interpreter".
  std::string block_path;   // Where the .jnc file was at the time.

  std::string_view block_file_name() const;
};

struct Log {
  uint32_t version = 0;
  int32_t pid = 0;
  bool is_32_bit = false;
  std::string application;
  std::vector<LogRecord> records;  // Those before any damage.
  std::string damage;
};

bool is_log(Bytes bytes);
// Throws only for a later version, or a file past the size limit.
Log parse_log(Bytes bytes);

// UTF-8 for little-endian text of 2 or 4 bytes a unit.
std::string from_wide(Bytes text, size_t width);

}  // namespace hotline::codexl
