#include "runtimes/python/code_finder.h"

#include <absl/hash/hash.h>

#include "runtimes/python/frame_recipe.h"

namespace hotline::python {
namespace {

// A sample may have only the start of a long table.
uint64_t hash_of_table(Bytes table) {
  return absl::HashOf(as_text(table.first(std::min<size_t>(table.size(), kTableBytes))));
}

}  // namespace

void CodeFinder::trim() {
  constexpr size_t kMostInstructions = 600'000;
  constexpr size_t kMostPlaces = 100'000;
  places_.trim(kMostPlaces);
  if (instructions_ < kMostInstructions) return;
  places_.trim(0);
  by_code_.trim(0);
  instructions_ = 0;
}

// Pages that were read before the sample was taken could show an earlier object.
void CodeFinder::begin_sample(const SnapshotMemory& memory) {
  sample_ = &memory;
  latest_file_ = {};
  proofs_.clear();
  objects_.forget_pages();
}

// Without a version number the text must count too: code that is compiled in a loop repeats every pointer.
std::optional<uint64_t> CodeFinder::proof_of(const Memory& memory, Address code,
                                             HashedFile& latest_file) const {
  std::array<uint8_t, 192> room;  // For the header as far as any version's identity reaches.
  const uint32_t start = layout_.identity_start();
  if (!memory.read_into(code + start, std::span(room).subspan(start, layout_.identity_size())))
    return std::nullopt;
  const kit::Record header{code, room};
  if (layout_.code_version != 0)
    return uint64_t{header[layout_.code_version]} << 32 | header[layout_.first_line];
  const std::optional<uint64_t> name = hash_text(memory, layout_, header[layout_.name], kNameBytes);
  if (const Address file = header[layout_.file]; file != latest_file.first)
    latest_file = {file, hash_text(memory, layout_, file, kFileBytes)};
  if (!name || !latest_file.second) return std::nullopt;
  return absl::HashOf(header[layout_.type], header[layout_.size], header[layout_.first_line],
                      header[layout_.line_table], *name, *latest_file.second);
}

// All of it, or as much as the sample has.
std::optional<Bytes> CodeFinder::sampled_table(Address code) const {
  const Address table = layout_.line_table.read(*sample_, code).value_or(0);
  const std::optional<uint64_t> size = layout_.size.read(*sample_, table);
  if (!size) return std::nullopt;
  Bytes longest;
  while (longest.size() < *size) {
    const Bytes longer = sample_->view(table + layout_.bytes, longest.size() + 1);
    if (longer.empty()) break;
    longest = longer;
  }
  return longest.first(std::min(longest.size(), *size));
}

// An edit that only moves lines leaves all else the same.
bool CodeFinder::fits_sampled_table(Address code, uint64_t table_hash) const {
  const auto table = layout_.code_version == 0 ? sampled_table(code) : std::nullopt;
  return !table || hash_of_table(*table) == table_hash;
}

std::optional<Code> CodeFinder::sampled_code(Address code) const {
  const auto header = kit::Record::in(*sample_, code, layout_.code_size());
  if (!header || (*header)[layout_.type] != code_type_) return std::nullopt;
  std::optional<std::string> name = read_text(*sample_, layout_, (*header)[layout_.name]);
  std::optional<std::string> file = read_text(*sample_, layout_, (*header)[layout_.file]);
  if (!name || !file) return std::nullopt;
  const Bytes table = sampled_table(code).value_or(Bytes{});
  return Code{
      std::move(*name), std::move(*file), (*header)[layout_.first_line], {table.begin(), table.end()}};
}

// The object was alive at the sample. If it still is once all has been read, so were its parts in between.
CodeFinder::PlacedFunction CodeFinder::read_live(Address address, uint64_t proof,
                                                 const std::optional<Code>& sampled) {
  const kit::VmMemory& memory = objects_.memory();
  const auto require_same = [&](const LiveObjects& objects) {
    HashedFile file;
    kit::require(objects.is_alive(address) && proof_of(objects.memory(), address, file) == proof);
  };
  require_same(objects_);
  // A program that embeds Python may have moved the type into its own data.
  if (const Address type = memory.get(address, layout_.type); type != code_type_) {
    kit::require(objects_.is_kind_of(type, "code"));
    code_type_ = type;
  }
  const Address inline_code = address + layout_.bytecode;
  const Code code{
      .name = objects_.text(memory.get(address, layout_.name)),
      .file = objects_.text(memory.get(address, layout_.file)),
      .first_line = memory.get(address, layout_.first_line),
      .line_table = objects_.bytes(memory.get(address, layout_.line_table)),
      .bytecode =
          layout_.minor() == 10
              ? objects_.bytes(memory.word(inline_code))
              : memory.bytes(inline_code, inline_code + memory.get(address, layout_.size) * kUnitBytes)};
  kit::require(!sampled || (sampled->name == code.name && sampled->file == code.file));
  kit::require(fits_sampled_table(address, hash_of_table(code.line_table)));
  const auto confirm = [&] { require_same(LiveObjects(live_, layout_)); };
  bool is_confirmed = false;
  auto function = functions_.find(code, [&] {
    Functions::Operands operands{objects_.texts(memory.get(address, layout_.names)),
                                 objects_.texts(memory.get(address, layout_.variable_names))};
    confirm();
    is_confirmed = true;
    return operands;
  });
  if (!is_confirmed) confirm();
  instructions_ += function->units + function->lines.size();
  return {std::move(function), hash_of_table(code.line_table)};
}

std::shared_ptr<const Function> CodeFinder::function_of(Address code, uint64_t proof, Stage stage) {
  const PlacedFunction* known = by_code_.find(code, proof);
  if (known != nullptr && known->function && fits_sampled_table(code, known->table_hash))
    return known->function;
  const std::optional<Code> sampled = sampled_code(code);
  const bool runs_once = (layout_.flags.read(*sample_, code).value_or(0) & kIsFunction) == 0;
  has_learned_ = true;
  PlacedFunction placed;
  try {
    // A new object has its names an instant before its version number. So where functions come and go, only
    // the sample's own text can confirm a name.
    const auto* earlier = by_code_.unproven(code);
    kit::require(sampled || earlier == nullptr || earlier->value.runs_once);
    placed = read_live(code, proof, sampled);
  } catch (const kit::BadStructure&) {
    came_too_late_ |= !sampled || (!runs_once && stage == Stage::calling);
    ++instructions_;
  }
  placed.runs_once = runs_once;
  by_code_.keep(code, proof, placed);
  if (placed.function) return placed.function;
  return sampled ? std::make_shared<Function>(*sampled, layout_.minor()) : nullptr;
}

std::optional<uint32_t> CodeFinder::unit_of(const ChainedFrame& frame) const {
  // Up to 3.12, a frame that has not started is one before its first instruction.
  if (layout_.minor() == 10) return frame.position == UINT32_MAX ? 0 : frame.position;
  Address start = frame.code + layout_.bytecode;
  if (frame.position == start - kUnitBytes) return 0;
  // A free-threaded build gives threads their own copies to specialise: a count, and then pointers.
  if (frame.bytecode_copy != 0) {
    const Address copies = layout_.bytecode_copies.read(live_, frame.code).value_or(0);
    start = live_.read<Address>(copies + sizeof(Address) * (1 + uint64_t{frame.bytecode_copy})).value_or(0);
  }
  const uint64_t offset = frame.position - start;
  return offset <= INT32_MAX ? std::optional<uint32_t>(offset / kUnitBytes) : std::nullopt;
}

CodeFinder::Place CodeFinder::place_in(const Function& function, const ChainedFrame& frame, Stage stage,
                                       std::optional<uint8_t> live_opcode) const {
  const bool runs_jit_code = stage == Stage::running_jit_code;
  SiteFrame site{.function = function.named, .kind = runs_jit_code ? FrameKind::jit : FrameKind::interpreted};
  bool may_call = true;
  const std::optional<uint32_t> unit = runs_jit_code ? std::nullopt : unit_of(frame);
  if (unit) site.line = function.lines.line_at(*unit);
  if (const Bytecode* instruction =
          unit && *unit < function.units ? function.instruction_at(*unit) : nullptr) {
    const Opcodes& opcodes = vm_.binary.opcodes;
    const Opcode& plain = opcodes[instruction->opcode];
    site.bytecode_index = static_cast<int32_t>(instruction->unit * kUnitBytes);
    site.opcode = plain.name;
    may_call = plain.is_call;
    if (layout_.minor() == 10 && stage == Stage::running) site.handler = plain.name;
    if (live_opcode && instruction->unit == *unit && opcodes[*live_opcode].plain == instruction->opcode)
      site.handler = opcodes[*live_opcode].name;
  }
  return {Site(std::move(site)), function.purpose, may_call};
}

const CodeFinder::Place* CodeFinder::find(const ChainedFrame& frame, Stage stage) {
  const auto [sampled, is_new] = proofs_.try_emplace(frame.code);
  if (is_new) sampled->second = proof_of(*sample_, frame.code, latest_file_);
  const std::optional<uint64_t> code_proof = sampled->second;
  if (!code_proof) return nullptr;
  uint64_t proof = *code_proof;
  std::optional<uint8_t> live_opcode;
  if (stage == Stage::running) {
    if (layout_.minor() > 10) live_opcode = sample_->read<uint8_t>(frame.position);
    if (layout_.code_version == 0) proof ^= hash_of_table(sampled_table(frame.code).value_or(Bytes{}));
  }
  const auto key = key_of(frame, stage, live_opcode.value_or(0));
  if (const Place* known = places_.find(key, proof)) return known;

  const std::shared_ptr<const Function> function = function_of(frame.code, *code_proof, stage);
  if (!function) return nullptr;
  Place place = place_in(*function, frame, stage, live_opcode);
  // Another sample may have more of a function that could not be read.
  if (function->units == 0) return &passing_.emplace(std::move(place));
  return &places_.keep(key, proof, std::move(place)).value;
}

}  // namespace hotline::python
