#include "runtimes/python/functions.h"

#include <absl/hash/hash.h>

#include <algorithm>

namespace hotline::python {
namespace {

Purpose purpose_of(const Code& code) {
  // 3.10 has no qualified names.
  const std::string_view name = std::string_view(code.name).substr(code.name.rfind('.') + 1);
  if (code.file.starts_with("<frozen importlib._bootstrap"))
    return name == "_find_and_load" ? Purpose::imports : Purpose::helps_to_import;
  if (name == "__init__" && code.file == name) return Purpose::shim;
  if (name == "_bootstrap" && code.file.ends_with("threading.py")) return Purpose::starts_thread;
  if (name == "_run" && code.file.ends_with("asyncio/events.py")) return Purpose::runs_callback;
  return name == "<module>" && !code.file.starts_with("<frozen ") ? Purpose::runs_module : Purpose::none;
}

bool is_launcher(const Code& code, const std::vector<std::string>& names) {
  constexpr size_t kMostNames = 12;
  const auto uses = [&](std::string_view name) { return std::ranges::count(names, name) != 0; };
  if (code.file == "<string>") {
    return uses("multiprocessing.spawn") || uses("multiprocessing.forkserver") ||
           uses("multiprocessing.resource_tracker");
  }
  const std::string_view folder = std::string_view(code.file).substr(0, code.file.rfind('/'));
  return folder.ends_with("/bin") && names.size() <= kMostNames && uses("sys") && uses("exit") &&
         uses("__name__");
}

}  // namespace

Function::Function(const Code& code, int minor)
    : named(std::make_shared<SiteFunction>(SiteFunction{.name = code.name,
                                                        .file = code.file,
                                                        .start_line = code.first_line,
                                                        .module = code.file,
                                                        .runtime = kRuntime})),
      purpose(purpose_of(code)),
      lines(minor, code.line_table, code.first_line),
      units(code.bytecode.size() / kUnitBytes) {}

// A caller's position may be in the cache that follows its call.
const Bytecode* Function::instruction_at(uint32_t unit) const {
  const auto next = std::ranges::upper_bound(instructions, unit, {}, &Bytecode::unit);
  return next == instructions.begin() ? nullptr : &next[-1];
}

std::shared_ptr<const Function> Functions::find(const Code& code,
                                                const std::function<Operands()>& read_operands) {
  constexpr size_t kMostKnown = 200'000;
  std::vector<Bytecode> instructions = opcodes_.decode(code.bytecode);
  uint64_t content =
      absl::HashOf(code.name, code.file, code.first_line, code.line_table, code.bytecode.size());
  for (const Bytecode& each : instructions) content = absl::HashOf(content, each.opcode, each.argument);
  if (by_content_.size() > kMostKnown) by_content_.clear();
  if (auto known = by_content_[content].lock()) return known;

  const auto function = std::make_shared<Function>(code, minor_);
  function->instructions = std::move(instructions);
  if (!function->instructions.empty() && function->instructions.size() <= most_listed_) {
    const Operands operands = read_operands();
    if (is_launcher(code, operands.names)) function->named->origin = kLauncher;
    function->named->body.reserve(function->instructions.size());
    for (const Bytecode& each : function->instructions) {
      function->named->body.push_back(
          {.index = static_cast<int32_t>(each.unit * kUnitBytes),
           .line = function->lines.line_at(each.unit),
           .opcode = std::string(opcodes_[each.opcode].name),
           .operands = opcodes_.operand_text(each, operands.names, operands.variables)});
    }
  }
  by_content_[content] = function;
  return function;
}

}  // namespace hotline::python
