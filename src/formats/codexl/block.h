#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/byte_reader.h"
#include "java/bytecode.h"

// A .jnc file: one block of generated code, and which methods and lines its addresses belong to.

namespace hotline::codexl {

using MethodId = uint64_t;  // Means the same in every block of one process.

// Text is in the JVM's modified UTF-8, and empty if unknown.
struct Method {
  std::string name;
  std::string descriptor;
  std::string source_file;
  std::string class_name;              // Only the oldest Windows form has it.
  std::vector<java::LineEntry> lines;  // By rising start.
};

struct MethodPlace {
  MethodId method = 0;  // May be missing from the block's methods.
  int32_t bytecode_index = kNoBytecodeIndex;
  uint32_t line = 0;
};

// Describes the code that ends at `offset`, back to the entry before.
struct Entry {
  uint64_t offset = 0;
  std::vector<MethodPlace> frames;  // Innermost first; never empty.
};

struct Block {
  uint64_t address = 0;  // 0 if only the log knows.
  uint64_t size = 0;
  std::map<MethodId, Method> methods;
  std::vector<Entry> entries;  // By rising offset; those before any damage.
  std::string damage;

  // The one that was compiled; nothing for a stub, or the wrapper of a native method.
  std::optional<MethodId> outermost_method() const;
};

bool is_block(Bytes bytes);
Block parse_block(Bytes bytes);

}  // namespace hotline::codexl
