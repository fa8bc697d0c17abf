#include "report/annotate/instructions.h"

#include <algorithm>

#include "base/error.h"
#include "binary/disassembly.h"
#include "binary/symbolizer.h"
#include "process/root_directory.h"
#include "report/aggregate/rows.h"

namespace hotline {
namespace {

using LineMap = std::map<LineTree::LineKey, LineTree::Line>;

constexpr uint64_t kLargestFunction = 4 << 20;
constexpr uint64_t kLongestInstruction = 15;
// A sample often lands just after the instruction that took the time.
constexpr ptrdiff_t kNeighbours = 4;

template <typename Visit>
void for_each_line(LineMap& lines, const Visit& visit) {
  for (auto& [place, line] : lines) {
    visit(place, line);
    for_each_line(line.inlined, visit);
  }
}

void describe_bytecodes(const Profile& profile, const Body& body, uint32_t number, LineTree::Line& line) {
  for (Instruction each : body.instructions) {
    const LineTree::Position position{ModuleId::none, each.index};
    if (each.line != number && !line.instructions.contains(position)) continue;
    LineTree::Instruction& shown = line.instructions[position];
    if (shown.handler != StringId::none) each.handler = shown.handler;
    shown.text = instruction_text(profile, each);
  }
}

std::shared_ptr<const ElfFile> open_recorded_binary(const Profile& profile, const Module& module) {
  const std::string& path = profile[module.path];
  if (!path.starts_with('/')) fail("{} is no file", path);
  std::optional<MappedFile> file = RootDirectory("/").map(path);
  if (!file) fail_errno("cannot read {}", path);
  const auto modified = static_cast<Nanoseconds>(file->status().st_mtime) * kSecond;
  auto elf = std::make_shared<const ElfFile>(std::move(*file), path);
  const bool is_same = module.build_id != StringId::none
                           ? elf->build_id() == profile[module.build_id]
                           : modified <= profile.header.start + profile.duration;
  if (!is_same) fail("{} is not the build that was recorded", path);
  if (!elf->is_x86_64()) fail("{} is not x86-64 code", path);
  return elf;
}

// The machine code of one module, as far as `tree` needs it.
class MachineCode {
 public:
  MachineCode(const Profile& profile, ModuleId module, LineTree& tree)
      : profile_(profile),
        module_(module),
        tree_(tree),
        elf_(open_recorded_binary(profile, profile[module])),
        symbolizer_(elf_) {}

  void describe() {
    for_each_line(tree_.lines, [&](const auto&, LineTree::Line& line) { describe_sampled(line); });
    std::vector<ElfAddress> addresses;
    for (const auto& each : neighbours_) {
      if (!sampled_.contains(each.first)) addresses.push_back(each.first);
    }
    const std::vector<SiteFrames> frames = symbolizer_.lookup(addresses);
    for (size_t i = 0; i < addresses.size(); ++i) {
      LineTree::Line* line = line_for(frames[i]);
      if (line != nullptr)
        line->instructions[{module_, raw(addresses[i])}].text = text_of(*neighbours_[addresses[i]]);
    }
  }

 private:
  // A caller's address lies inside its call, and moves to the start of it here.
  void describe_sampled(LineTree::Line& line) {
    for (auto& [position, instruction] : std::exchange(line.instructions, {})) {
      const ListedInstruction* found = position.first == module_
                                           ? decode(ElfAddress{position.second}, instruction.cost.self != 0)
                                           : nullptr;
      LineTree::Instruction& merged =
          line.instructions[found == nullptr ? position : LineTree::Position{module_, raw(found->address)}];
      merged.cost += instruction.cost;
      merged.text = found == nullptr ? instruction.text : text_of(*found);
    }
  }

  // Without a symbol, only the address of an interrupt is known to be the start of an instruction.
  const ListedInstruction* decode(ElfAddress address, bool was_interrupted) {
    std::optional<ElfSymbol> symbol = symbolizer_.symbol_at(address);
    if (!symbol && was_interrupted) symbol = ElfSymbol{address, kLongestInstruction};
    if (!symbol) return nullptr;
    const auto [entry, is_new] = functions_.try_emplace(symbol->address);
    std::vector<ListedInstruction>& code = entry->second;
    if (is_new) {
      const Bytes bytes = elf_->bytes_at(symbol->address);
      code = disassemble_x86_64(bytes.first(std::min({bytes.size(), symbol->size, kLargestFunction})),
                                symbol->address);
    }
    const auto after = std::ranges::upper_bound(code, address, {}, &ListedInstruction::address);
    if (after == code.begin() || address - after[-1].address >= after[-1].size) return nullptr;
    for (auto near = after - std::min(after - code.begin(), kNeighbours + 1);
         near != after + std::min(code.end() - after, kNeighbours); ++near) {
      neighbours_[near->address] = &*near;
    }
    sampled_.insert(after[-1].address);
    return &after[-1];
  }

  std::string text_of(const ListedInstruction& instruction) {
    if (raw(instruction.callee) == 0) return instruction.text;
    const SiteFrames callee = symbolizer_.lookup({&instruction.callee, 1})[0];
    return callee.empty() ? instruction.text : "call " + callee.back().function->name;
  }

  // Null for code of another function, or of an inlined line that was never sampled.
  LineTree::Line* line_for(const SiteFrames& frames) {
    const Function& function = profile_[tree_.function];
    const auto own = std::ranges::find(frames, profile_[function.name],
                                       [](const SiteFrame& frame) { return frame.function->name; });
    if (own == frames.end() || own->source_file() != profile_[function.file]) return nullptr;
    LineTree::Line* line = &tree_.lines[{tree_.function, function.file, own->line}];
    for (auto frame = std::make_reverse_iterator(own); frame != frames.rend(); ++frame) {
      const auto inner = std::ranges::find_if(line->inlined, [&](const auto& each) {
        const auto& [callee, file, number] = each.first;
        return number == frame->line && profile_[profile_[callee].name] == frame->function->name;
      });
      if (inner == line->inlined.end()) return nullptr;
      line = &inner->second;
    }
    return line;
  }

  const Profile& profile_;
  ModuleId module_;
  LineTree& tree_;
  std::shared_ptr<const ElfFile> elf_;
  Symbolizer symbolizer_;
  std::map<ElfAddress, std::vector<ListedInstruction>> functions_;
  std::map<ElfAddress, const ListedInstruction*> neighbours_;
  std::set<ElfAddress> sampled_;
};

}  // namespace

Bodies bodies_of(const Profile& profile) {
  const std::vector<FunctionId> same = same_functions(profile);
  Bodies bodies;
  for (const Body& body : profile.bodies) bodies.emplace(same[index_of(body.function)], &body);
  return bodies;
}

std::string instruction_text(const Profile& profile, const Instruction& instruction) {
  std::string text = profile[instruction.opcode];
  if (instruction.operands != StringId::none) text += " " + profile[instruction.operands];
  const std::string& handler = profile[instruction.handler];
  return handler.empty() || instruction.handler == instruction.opcode
             ? text
             : fmt::format("{}  ({})", text, handler);
}

std::set<std::string> describe_instructions(const Profile& profile, const Bodies& bodies, LineTree& tree) {
  std::set<std::string> obstacles;
  std::set<ModuleId> modules;
  for_each_line(tree.lines, [&](const LineTree::LineKey& place, LineTree::Line& line) {
    const auto& [function, file, number] = place;
    for (const auto& each : line.instructions) modules.insert(each.first.first);
    if (const auto body = bodies.find(function); body != bodies.end()) {
      describe_bytecodes(profile, *body->second, number, line);
    }
  });
  if (modules.empty() && !bodies.contains(tree.function)) obstacles.insert("the profile holds none for it");
  modules.erase(ModuleId::none);
  for (const ModuleId module : modules) {
    try {
      MachineCode(profile, module, tree).describe();
    } catch (const Error& error) {
      obstacles.insert(error.what());
    }
  }
  return obstacles;
}

}  // namespace hotline
