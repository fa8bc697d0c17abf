#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "base/bytes.h"

namespace hotline::go {

// Go's table of functions, the "pclntab", which stripping leaves because the runtime needs it. The format is
// in runtime/symtab.go, runtime2.go (_func) and symtabinl.go. Offsets count from the start of Go's code.
//
// All here throws an Error for damaged tables. For one thread at a time.
class FunctionTable {
 public:
  struct Function {
    uint32_t start = 0;
    uint32_t end = 0;
    std::string_view name;
    uint8_t id = 0;  // Tells wrappers and some of the runtime's functions; the numbers vary.
    bool is_top_frame = false;
    bool writes_sp = false;  // In ways that frame_size() knows nothing of.
    Bytes record;
  };

  struct Frame {
    std::string_view name;
    std::string_view file;
    uint32_t line = 0;
    uint32_t start_line = 0;  // Since 1.20.
    uint8_t id = 0;
  };

  // Whether `bytes` start with a header of Go 1.18 or later, for 64-bit code.
  static bool has_header(Bytes bytes);
  // Whether it is that of 1.18 and 1.19.
  static bool is_early(Bytes header);

  // `function_data` starts at the symbol go:func.*, and holds what was inlined.
  FunctionTable(Bytes table, Bytes function_data);

  uint32_t first_offset() const { return start_of(0); }
  uint32_t end_offset() const { return start_of(count_); }

  // Nothing for C code, which Go's own linker lists without tables.
  std::optional<Function> find(uint64_t offset) const;
  // It looks at one after another, and the runtime's come early.
  std::optional<Function> find_named(std::string_view name) const;

  // From the stack pointer to the return address. Nothing between two functions.
  std::optional<int32_t> frame_size(const Function& function, uint32_t offset);
  // Innermost first, so `function` is the last. Empty between two functions.
  std::vector<Frame> frames(const Function& function, uint32_t offset);

 private:
  struct Run {
    uint32_t end = 0;
    int32_t value = 0;
  };

  uint32_t start_of(uint64_t index) const;
  Function function_at(uint64_t index) const;
  std::vector<Run> decode(uint32_t table) const;
  std::optional<int32_t> value_at(uint32_t table, uint32_t offset);
  std::string_view file_at(const Function& function, uint32_t offset);

  bool is_early_ = false;
  uint8_t quantum_ = 1;
  uint64_t count_ = 0;
  Bytes names_, units_, files_, values_, functions_, function_data_;
  absl::flat_hash_map<uint32_t, std::vector<Run>> decoded_;
  size_t decoded_runs_ = 0;
};

}  // namespace hotline::go
