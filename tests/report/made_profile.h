#pragma once

#include <nlohmann/json.hpp>

#include "profile/builder.h"
#include "support/run.h"
#include "support/scratch.h"

namespace hotline::testing {

// A profile whose every sample the test spells out.
class MadeProfile {
 public:
  // `stack` is "root;...;leaf". A frame is "name@file:line|flag|flag", where all but the name may be left
  // out. The flags: inlined, vm, builtin, stub, activity, kernel, java, php, erlang, jit, start=LINE,
  // module=PATH, origin=PATH, op=OPCODE, handler=NAME, index=N. A name that begins "[truncated" or "[unknown"
  // is such a frame. With home=FILE, that is the function's own file.
  MadeProfile& add(const std::string& stack, int64_t weight, Sample sample = {});
  ThreadId thread(uint32_t pid, const std::string& process, uint32_t tid, const std::string& name);

  ProfileBuilder& builder() { return builder_; }
  Profile& profile() { return builder_.profile(); }
  // Writes it as a recording, and gives the path.
  std::string save(const std::string& name = "made.hotline");

  const Scratch scratch;

 private:
  ProfileBuilder builder_;
};

// Standard output of a command that must succeed.
std::string output_of(const Arguments& arguments, const RunOptions& options = {});
nlohmann::json json_output_of(Arguments arguments);
// One field of each row, by the rows' names.
std::map<std::string, int64_t> column_of(const nlohmann::json& report, const std::string& field);
std::vector<std::string> lines_of(const std::string& text);
// The first line that holds `part`, with runs of spaces made one; empty if there is none.
std::string line_with(const std::string& text, const std::string& part);

}  // namespace hotline::testing
