#pragma once

#include <memory>
#include <string>
#include <vector>

#include "profile/profile.h"

// A place in a program, spelled out in strings rather than in one profile's ids. Symbolizers and
// runtimes produce these; ProfileBuilder turns them into locations, and `symbolize` prints them.

namespace hotline {

struct SiteInstruction {
  int32_t index = 0;
  uint32_t line = 0;
  std::string opcode;
  std::string operands;
  std::string handler;
};

struct SiteFunction {
  std::string name;
  std::string file;
  uint32_t start_line = 0;
  std::string module;  // Empty for native code, which takes its location's.
  RuntimeKind runtime{};
  std::string origin;
  std::vector<SiteInstruction> body;
};

struct SiteFrame {
  std::shared_ptr<const SiteFunction> function;
  std::string file;  // Empty when it is the function's own.
  uint32_t line = 0;
  FrameKind kind{};
  bool inlined = false;
  int32_t bytecode_index = kNoBytecodeIndex;
  std::string opcode;
  std::string handler;
  uint32_t column = 0;

  const std::string& source_file() const { return file.empty() ? function->file : file; }
};

// Innermost first.
using SiteFrames = std::vector<SiteFrame>;

// A frame that is only a name.
SiteFrame named_frame(std::string name, FrameKind kind, RuntimeKind runtime = RuntimeKind::none,
                      std::string module = {});
// "[unknown: why]" and "[truncated: why]".
SiteFrame unknown_frame(std::string_view why, RuntimeKind runtime = RuntimeKind::none);
SiteFrame truncated_frame(std::string_view why);

// A named stretch of code: one line of a perf map.
struct CodeRange {
  uint64_t start = 0;
  uint64_t size = 0;
  std::string name;
};

}  // namespace hotline
