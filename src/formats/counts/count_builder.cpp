#include "formats/counts/count_builder.h"

#include <fmt/format.h>

#include "profile/weight.h"

namespace hotline::count {

CountBuilder::CountBuilder(std::function<bool(const std::string&)> selects) : selects_(std::move(selects)) {
  builder_.profile().header = {.unit = "bytecodes", .capture = "count"};
}

ProcessId CountBuilder::process(uint32_t pid, std::string_view name, std::string_view program) {
  return builder_.profile().processes.add({pid, builder_.string(name), builder_.string(program)});
}

ThreadId CountBuilder::thread(ProcessId process, uint32_t tid, std::string_view name) {
  return builder_.profile().threads.add({process, tid, builder_.string(name)});
}

StackId CountBuilder::stack_at(const Counted& function, const SiteInstruction& instruction) {
  const Function& row = builder_.profile()[function.id];
  const Frame frame{.function = function.id,
                    .file = row.file,
                    .line = instruction.line,
                    .bytecode_index = instruction.index,
                    .opcode = builder_.string(instruction.opcode)};
  return builder_.stack(StackId::none, builder_.location(Location{.module = row.module, .frames = {frame}}));
}

void CountBuilder::add(Counted& function, ThreadId thread, uint64_t calls, std::span<const uint64_t> counts) {
  const std::vector<SiteInstruction>& body = function.site.body;
  if (counts.size() != body.size())
    fail("{} has {} instructions, but {} counts", function.site.name, body.size(), counts.size());
  if (selects_ && !selects_(function.site.name)) return;
  for (size_t index = 0; index < counts.size(); ++index) {
    if (counts[index] == 0) continue;
    const auto weight = static_cast<int64_t>(std::min<uint64_t>(counts[index], INT64_MAX));
    add_weight(instructions_, weight);
    if (function.id == FunctionId::none) {
      function.id = builder_.function(function.site);
      function.stacks.resize(body.size());
    }
    StackId& stack = function.stacks[index];
    if (stack == StackId::none) stack = stack_at(function, body[index]);
    builder_.profile().samples.push_back({.weight = weight, .stack = stack, .thread = thread});
  }
  if (function.id != FunctionId::none) calls_[function.id] += calls;
}

void CountBuilder::leave_out(const std::string& reason, const std::string& name, Absence absence) {
  uncounted_[reason].insert(name);
  if (absence == Absence::of_code) setting("the code that could not be counted", name);
  if (absence == Absence::accident) accidents_.emplace(name, reason);
}

Profile CountBuilder::finish() {
  Outcome& outcome = builder_.profile().outcome;
  for (const auto& [what, why] : accidents_) outcome.uncounted.push_back({what, why});
  for (const auto& [name, value] : settings_) outcome.settings.push_back({name, value});
  for (const auto& [function, calls] : calls_) builder_.profile().call_counts.push_back({function, calls});
  for (const auto& [reason, names] : uncounted_)
    note(fmt::format("Not counted ({}): {}", reason, fmt::join(names, ", ")));
  return std::move(builder_.profile());
}

}  // namespace hotline::count
