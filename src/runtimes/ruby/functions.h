#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "runtimes/ruby/layout.h"
#include "unwind/walk.h"

namespace hotline::ruby {

struct Instruction {
  uint32_t position;  // In words, as RubyVM::InstructionSequence#disasm gives it.
  uint32_t line;
  uint16_t opcode;
  bool operator==(const Instruction&) const = default;
};

// A body under one name. One body can have several, as when a method is copied to another class.
struct Function {
  std::shared_ptr<SiteFunction> named;
  absl::flat_hash_map<int64_t, Site> sites;  // By instruction; or, negated, by line and kind.
};

// Compiled code, wherever it lies, and in whichever process.
struct Body {
  std::string label;       // "block in total"
  std::string base_label;  // "total"
  std::string file;
  uint32_t first_line = 0;
  int32_t node = 0;  // Tells blocks on one line apart.
  bool is_evaluated = false;
  std::optional<std::string> qualifier;  // Of the first method that was seen to run it.
  bool is_shared = false;                // Another had another.
  std::vector<Instruction> instructions;
  std::vector<SiteInstruction> listing;
  absl::node_hash_map<std::string, Function> functions;  // By name.
};

// All the code that was seen, by its content.
class Functions {
 public:
  // The body that equals this one, which gets its listing from `list` if it is new.
  std::shared_ptr<Body> intern(Body body, const std::function<void(Body&)>& list);
  Function& function(Body& body, const std::string& name);

  const Site& site(Function& function, const Instruction& instruction, std::string_view opcode);
  // For a frame whose instruction is not known.
  const Site& site(Function& function, uint32_t line, FrameKind kind);

  // Keeps memory flat. Call it between samples, and let go of all bodies when the edition changes.
  void trim();
  uint64_t edition() const { return edition_; }

 private:
  absl::flat_hash_map<std::string, std::shared_ptr<Body>> bodies_;
  size_t bytes_ = 0;
  uint64_t edition_ = 0;
};

inline constexpr RuntimeKind kRuby{10};

}  // namespace hotline::ruby
