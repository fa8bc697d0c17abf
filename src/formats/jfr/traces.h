#pragma once

#include "formats/jfr/chunk.h"

namespace hotline::jfr {

// The stack traces of one chunk, decoded when they are first asked for. They need nothing of other chunks, so
// any thread can do that ahead.
class Traces {
 public:
  // Texts are encoded, as in the file, and empty if it lacks them.
  struct Method {
    std::string_view owner;
    std::string_view name;
    std::string_view descriptor;
  };
  struct Step {
    uint32_t method = 0;  // Of methods().
    uint32_t line = 0;
    uint32_t kind = 0;  // Of kinds().
  };
  struct Trace {
    std::vector<uint32_t> steps;  // Of steps(), innermost first.
    bool is_cut = false;
  };

  explicit Traces(const Chunk& chunk);

  // The one that a field of an event refers to. It lasts until the next call.
  const Trace& of(const Record& event, size_t field);

  const std::vector<Method>& methods() const { return methods_; }
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<std::string_view>& kinds() const { return kinds_; }

 private:
  struct MethodFields {
    const Type* type = nullptr;
    size_t owner = 0;
    size_t name = 0;
    size_t descriptor = 0;
  };

  Trace read_trace(const Record& trace);
  uint32_t method_of(const Record& frame, size_t field);
  std::string_view owner_of(const Record& method);
  uint32_t kind_of(const Record& frame, size_t field);

  const Chunk& chunk_;
  std::vector<Method> methods_{Method{}};
  MethodFields fields_;
  std::vector<std::string_view> owners_{""};
  std::vector<Step> steps_{Step{}};
  std::vector<std::string_view> kinds_{""};
  absl::flat_hash_map<uint64_t, Trace> traces_;
  absl::flat_hash_map<uint64_t, uint32_t> method_numbers_;
  absl::flat_hash_map<uint64_t, uint32_t> owner_numbers_;
  absl::flat_hash_map<uint64_t, uint32_t> kind_numbers_;
  absl::flat_hash_map<std::tuple<uint64_t, uint64_t, uint32_t>, uint32_t> step_numbers_;
};

}  // namespace hotline::jfr
