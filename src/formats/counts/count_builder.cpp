#include "formats/counts/count_builder.h"

#include <fmt/format.h>

#include "profile/weight.h"

namespace hotline::count {

CountBuilder::CountBuilder(std::function<bool(const std::string&)> selects) : selects_(std::move(selects)) {
  builder_.profile().header = {.unit = "bytecodes", .capture = "count"};
  // Pages cost nothing until they are touched, and growing would touch them twice.
  constexpr size_t kUsualSamples = 1 << 19;
  builder_.profile().samples.reserve(kUsualSamples);
}

ProcessId CountBuilder::process(uint32_t pid, std::string_view name, std::string_view program) {
  return builder_.profile().processes.add({pid, builder_.string(name), builder_.string(program)});
}

ThreadId CountBuilder::thread(ProcessId process, uint32_t tid, std::string_view name) {
  return builder_.profile().threads.add({process, tid, builder_.string(name)});
}

// There are far too many to hash. A function that comes again, as from another process, nearly always has
// the same instructions in the same places.
StackId CountBuilder::stack_at(const Counted& function, size_t place) {
  Profile& profile = builder_.profile();
  const SiteInstruction& instruction = function.site.body[place];
  const Function& row = profile[function.id];
  const Frame frame{.function = function.id,
                    .file = row.file,
                    .line = instruction.line,
                    .bytecode_index = instruction.index,
                    .opcode = builder_.string(instruction.opcode)};
  StackId& stack = functions_[index_of(function.id)].stacks[place];
  if (stack == StackId::none || profile[profile[stack].location].frames.front() != frame)
    stack =
        profile.stacks.add({.location = profile.locations.add({.module = row.module, .frames = {frame}})});
  return stack;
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
      functions_.resize(builder_.profile().functions.size());
      std::vector<StackId>& stacks = functions_[index_of(function.id)].stacks;
      stacks.resize(std::max(stacks.size(), body.size()));
    }
    builder_.profile().samples.push_back(
        {.weight = weight, .stack = stack_at(function, index), .thread = thread});
  }
  if (function.id != FunctionId::none) functions_[index_of(function.id)].calls += calls;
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
  for (uint32_t id = 1; id < functions_.size(); ++id)
    builder_.profile().call_counts.push_back({FunctionId{id}, functions_[id].calls});
  for (const auto& [reason, names] : uncounted_)
    note(fmt::format("Not counted ({}): {}", reason, fmt::join(names, ", ")));
  return std::move(builder_.profile());
}

}  // namespace hotline::count
