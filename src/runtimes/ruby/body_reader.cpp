#include "runtimes/ruby/body_reader.h"

#include <absl/strings/str_join.h>

#include <bit>

namespace hotline::ruby {
namespace {

constexpr size_t kMostListedInstructions = 20'000;

uint32_t line_at(const kit::VmMemory& memory, const LineTable& table, uint32_t position) {
  constexpr size_t kEntrySize = 12;
  if (table.count == 0) return 0;
  const uint32_t rank = table.count == 1 ? 1 : rank_at(memory, table.ranks, position);
  kit::require(rank - 1 < table.count);
  // Evaluated code may be given a line below 1.
  return std::max(memory.value<int32_t>(table.entries + (rank - 1) * kEntrySize), 0);
}

// Each instruction is the address of its handler, and then its operands.
std::vector<Instruction> decode(const kit::VmMemory& memory, const Vm& vm, Address body,
                                std::span<const uint64_t> words) {
  const LineTable lines = memory.get(body, vm.layout().body.lines);
  std::vector<Instruction> instructions;
  size_t position = 0;
  while (position < words.size()) {
    const Interpreter::Handler* handler = vm.interpreter.handler_around(words[position] - vm.bias);
    kit::require(handler != nullptr && handler->start == words[position] - vm.bias);
    instructions.push_back(
        {static_cast<uint32_t>(position), line_at(memory, lines, position), handler->opcode});
    position += 1 + vm.binary.opcodes[handler->opcode].operands.size();
  }
  kit::require(position == words.size());
  return instructions;
}

// RubyGems evaluates some of its files as "<internal:/its/path.rb>", to keep them out of warnings.
std::string plain_path(const std::string& path) {
  constexpr std::string_view kMark = "<internal:";
  const bool is_marked = path.starts_with("<internal:/") && path.ends_with('>');
  return is_marked ? path.substr(kMark.size(), path.size() - kMark.size() - 1) : path;
}

// Operands as names and numbers. A string may be a secret, so none is kept.
class Lister {
 public:
  Lister(Objects& objects, const Vm& vm, Address body, std::span<const uint64_t> words)
      : objects_(objects), memory_(objects.memory()), vm_(vm), body_(body), words_(words) {}

  SiteInstruction list(const Instruction& instruction) {
    const Opcode& opcode = vm_.binary.opcodes[instruction.opcode];
    std::vector<std::string> texts;
    for (size_t index = 0; index < opcode.operands.size(); ++index) {
      std::string text = attempt([&] { return operand(instruction, opcode, index); }).value_or("?");
      if (!text.empty()) texts.push_back(std::move(text));
    }
    return {.index = static_cast<int32_t>(instruction.position),
            .line = instruction.line,
            .opcode = opcode.name,
            .operands = absl::StrJoin(texts, ", ")};
  }

 private:
  std::string operand(const Instruction& instruction, const Opcode& opcode, size_t index) {
    const std::span<const uint64_t> all = words_.subspan(instruction.position + 1, opcode.operands.size());
    const uint64_t word = all[index];
    switch (opcode.operands[index]) {
      case 'O':
        return fmt::format("-> {}", static_cast<int64_t>(instruction.position + 1 + all.size() + word));
      case 'N':
        return std::to_string(word);
      case 'L':
        return opcode.name.ends_with("_WC_0") || (all.size() == 2 && all[1] == 0) ? local(word)
                                                                                  : "outer variable";
      case 'I':
        return objects_.name(word);
      case 'C':
        return callee(memory_.word(word));
      case 'K':
        return opcode.name == "opt_getconstant_path" ? constant_path(word) : "";
      case 'S':
        return word == 0 || opcode.operands[0] != 'C' ? "" : "with a block";
      case 'V':
        return (word & 1) != 0 ? std::to_string(static_cast<int64_t>(word) >> 1) : "";
      default:
        return "";
    }
  }

  // Locals are counted down from the environment's own three words.
  std::string local(uint64_t distance) {
    const uint32_t count = memory_.get(body_, vm_.layout().body.local_count);
    const uint64_t index = count + 2 - distance;
    kit::require(index < count);
    return objects_.name(memory_.word(memory_.get(body_, vm_.layout().body.locals) + index * sizeof(Id)));
  }

  // rb_callinfo of vm_callinfo.h, which is mostly packed into its pointer. `yield` and `super` name nothing.
  std::string callee(uint64_t call) {
    constexpr FieldOf<Id> kName = 16;
    const Id name = (call & 1) != 0 ? call >> 32 : memory_.get(call, kName);
    return name == 0 ? "" : objects_.name(name);
  }

  // iseq_inline_constant_cache of vm_core.h.
  std::string constant_path(Address cache) {
    constexpr FieldOf<Address> kSegments = 8;
    constexpr size_t kMostSegments = 16;
    std::vector<std::string> names;
    for (Address at = memory_.get(cache, kSegments); memory_.word(at) != 0 && names.size() < kMostSegments;
         at += sizeof(Id)) {
      names.push_back(objects_.name(memory_.word(at)));
    }
    return absl::StrJoin(names, "::");
  }

  Objects& objects_;
  const kit::VmMemory& memory_;
  const Vm& vm_;
  Address body_;
  std::span<const uint64_t> words_;
};

}  // namespace

// succ_index_lookup() in iseq.c. The first ranks are packed as they are. After them, a block has a bit for
// each word that starts an entry, and the ranks at its own start and at each 64th bit.
uint32_t rank_at(const kit::VmMemory& memory, Address ranks, uint32_t position) {
  constexpr uint32_t kPackedInWord = 9;
  constexpr uint32_t kPacked = 54;
  constexpr uint32_t kBitsInBlock = 512;
  struct Block {
    uint32_t rank;
    uint64_t partial_ranks;
    uint64_t bits[kBitsInBlock / 64];
  };
  if (position < kPacked)
    return memory.word(ranks + position / kPackedInWord * sizeof(uint64_t)) >> position % kPackedInWord * 7 &
           0x7f;
  position -= kPacked;
  const auto block = memory.value<Block>(ranks + kPacked / kPackedInWord * sizeof(uint64_t) +
                                         position / kBitsInBlock * sizeof(Block));
  const uint32_t part = position % kBitsInBlock / 64;
  const uint32_t partial = part == 0 ? 0 : block.partial_ranks >> (part - 1) * 9 & 0x1ff;
  return block.rank + partial + std::popcount(block.bits[part] << (63 - position % 64));
}

CodeHeader read_code_header(const Objects& objects, const Vm& vm, Address code) {
  const kit::VmMemory& memory = objects.memory();
  const auto object = memory.value<CodeObject>(code);
  kit::require(type_of(object.flags) == Type::code);
  return {object.flags, object.body, memory.value<BodyStart>(object.body),
          memory.get(object.body, vm.layout().body.outermost_code)};
}

std::shared_ptr<Body> read_body(Objects& objects, const Vm& vm, const CodeHeader& header,
                                Functions& functions) {
  const kit::VmMemory& memory = objects.memory();
  const BodyStart& start = header.start;
  const bool has_two_paths = objects.type(start.paths) == Type::array;
  const Value real_path = has_two_paths ? objects.element(start.paths, 1) : start.paths;
  const bool is_evaluated = objects.type(real_path) != Type::string;
  const int32_t first_line = memory.value<int32_t>(header.body + sizeof(BodyStart));
  const std::vector<uint64_t> words = memory.values<uint64_t>(start.instructions, start.words);
  Body body{
      .label = objects.string(start.label),
      .base_label = objects.string(start.base_label),
      .file = plain_path(objects.string(is_evaluated ? objects.element(start.paths, 0) : real_path)),
      .first_line = static_cast<uint32_t>(std::max(first_line >> vm.layout().body.is_first_line_tagged, 0)),
      .node = memory.get(header.body, vm.layout().body.node),
      .is_evaluated = is_evaluated,
      .instructions = decode(memory, vm, header.body, words)};
  return functions.intern(std::move(body), [&](Body& made) {
    if (made.instructions.size() > kMostListedInstructions) return;
    made.listing.reserve(made.instructions.size());
    Lister lister(objects, vm, header.body, words);
    for (const Instruction& each : made.instructions) made.listing.push_back(lister.list(each));
  });
}

}  // namespace hotline::ruby
