#include "unwind/untabled/untabled_steps.h"

#include "binary/unwind_index.h"
#include "unwind/code/lookahead.h"
#include "unwind/untabled/binary_code.h"

namespace hotline {
namespace {

constexpr std::string_view kNoWay = "no unwind table or frame pointer";
constexpr uint64_t kLargestUsualFrame = 64 << 10;

BinaryCode& code_of(const Mapping& mapping) {
  Image& image = *mapping.image;
  return *image.facts<BinaryCode>([&] { return std::make_shared<BinaryCode>(image.elf); });
}

// Generated code, and a binary that cannot be read, are taken at their word.
bool is_return_address(const Walk& walk, Address address) {
  const Mapping* mapping = walk.target().mappings.find(address - 1);
  if (mapping == nullptr || !mapping->image || !mapping->image->elf) return mapping != nullptr;
  return code_of(*mapping).is_return_address(mapping->to_elf(address));
}

// Leaves the walk as it is, and says not_mine, unless the way leads to a caller or past the stack's copy.
Step follow(Walk& walk, const WayOut& way) {
  if (way.kind == WayOut::Kind::none) return Step::not_mine;
  if (way.kind == WayOut::Kind::root) return Step::ended;
  const Lookahead end(walk.registers(), walk.memory(), way.effects);
  const std::optional<Address> sp = end.registers().get(kStackPointer);
  if (way.kind == WayOut::Kind::resumes) {
    if (!sp || !end.registers().get(kProgramCounter)) return walk.truncate_unreadable(walk.sp());
    walk.resume_at(end.registers());
    return Step::stepped;
  }
  // Only the innermost frame can have its return address in a register, and so no stack.
  const Address caller_sp = sp.value_or(0) + kPushedByCall;
  if (!sp || *sp % sizeof(Address) != 0 || caller_sp < walk.sp() + (walk.interrupted() ? 0 : 1))
    return Step::not_mine;
  const std::optional<Address> return_address = end.return_address();
  // perf's copy may also end early, at an untouched page.
  if (!return_address && (walk.snapshot().stack_cut || *sp - walk.sp() < kLargestUsualFrame))
    return walk.truncate_unreadable(*sp);
  if (!return_address || !is_return_address(walk, *return_address)) return Step::not_mine;
  walk.registers() = end.registers();
  walk.return_to(*return_address, caller_sp);
  return Step::stepped;
}

// What comes after the cut may depend on the run, as when V8 drops a function's arguments.
WayOut by_its_frame_pointer(const WayOut& way) {
  const auto cut = find_cut(way.effects);
  return cut == way.effects.end() ? WayOut{} : by_frame_pointer({way.effects.begin(), cut});
}

// In the body of a function, the nearest call or exit comes before any setting of the frame pointer.
WayOut way_out_of_generated_code(Bytes code) {
  using enum Path::End;
  constexpr Address kStart = 1 << 20;  // Any will do.
  const MemoryPiece piece{kStart, code};
  Path path = PathFinder(kStart, kStart + code.size())
                  .find(SnapshotMemory({&piece, 1}), kStart,
                        {.ends = {returns, makes_frame, leaves_frame, call_site},
                         .is_call_site = [](Address) { return true; }});
  WayOut way{WayOut::Kind::returns, std::move(path.effects)};
  if (path.end == makes_frame) {
    way.effects.push_back({Effect::Kind::add, kFramePointer, kStackPointer});
    return by_frame_pointer(way.effects);
  }
  const bool is_past_frame = path.end == returns && find_cut(way.effects) == way.effects.end();
  return is_past_frame ? way : by_frame_pointer();
}

}  // namespace

Step UntabledSteps::step(Walk& walk) {
  const Step step = walk.mapping()->image ? step_in_binary(walk) : step_in_generated_code(walk);
  return step != Step::not_mine ? step : walk.truncate(kNoWay);
}

Step UntabledSteps::step_in_binary(Walk& walk) {
  if (!walk.mapping()->image->elf->is_x86_64()) return Step::not_mine;
  BinaryCode& code = code_of(*walk.mapping());
  const ElfAddress pc = walk.mapping()->to_elf(walk.pc());
  const WayOut& ahead = code.way_ahead(pc, walk.interrupted());
  Step step = follow(walk, ahead);
  if (step == Step::not_mine) step = follow(walk, by_its_frame_pointer(ahead));
  if (step == Step::not_mine) step = follow(walk, code.way_from_entry(pc, walk.interrupted()));
  return step != Step::not_mine ? step : step_unproven(walk);
}

// If this function has not set the frame pointer, that is some caller's, and the frames between are lost.
Step UntabledSteps::step_unproven(Walk& walk) {
  const Step step = follow(walk, by_frame_pointer_);
  if (step == Step::stepped) walk.push(skipped_frames_);
  return step;
}

// Null if the code cannot be read. It is read anew each time, since a JIT reuses its addresses.
const WayOut* UntabledSteps::way_near_frame_edge(const Walk& walk) {
  constexpr uint64_t kBytesAhead = 96;
  constexpr size_t kMostWays = 1 << 14;
  auto code =
      walk.target().memory.read_bytes(walk.pc(), std::min(kBytesAhead, walk.mapping()->end - walk.pc()));
  if (!code) return nullptr;
  if (generated_ways_.size() == kMostWays) generated_ways_.clear();
  const auto [entry, is_new] = generated_ways_.try_emplace(std::move(*code));
  if (is_new) entry->second = way_out_of_generated_code(entry->first);
  return &entry->second;
}

// A JIT keeps frame pointers, but in a function's first and last instructions the frame pointer is the
// caller's. Then the return address is at the top of the stack, or above the saved frame pointer.
Step UntabledSteps::step_in_generated_code(Walk& walk) {
  const auto leads_to_code = [&](Address slot) {
    return walk.target().mappings.find(walk.memory().word(slot).value_or(0)) != nullptr;
  };
  const std::optional<Address> frame = walk.registers().get(kFramePointer);
  const bool has_just_saved_it =
      walk.memory().word(walk.sp()) == frame && leads_to_code(walk.sp() + sizeof(Address));
  const bool may_be_at_edge =
      kLinkRegister || (frame != walk.sp() && leads_to_code(walk.sp())) || has_just_saved_it;
  if (!walk.interrupted() || !may_be_at_edge) return follow(walk, by_frame_pointer_);
  const WayOut* way = way_near_frame_edge(walk);
  const Step step = way != nullptr ? follow(walk, *way) : Step::not_mine;
  return step != Step::not_mine ? step : step_unproven(walk);
}

bool is_planted_return_address(const Walk& walk) {
  if (walk.interrupted() || is_return_address(walk, walk.pc())) return false;
  const Mapping& mapping = *walk.mapping();
  const auto function = unwind_entry_bounds(*mapping.image->elf, mapping.to_elf(walk.pc()));
  return function && function->address == mapping.to_elf(walk.pc());
}

std::optional<Address> recover_frame_pointer(const Walk& walk) {
  const Mapping& mapping = *walk.mapping();
  const auto distance = code_of(mapping).frame_pointer_distance(mapping.to_elf(walk.code_address()));
  if (!distance) return std::nullopt;
  const Address frame = walk.sp() + *distance;
  const auto return_address = walk.memory().word(frame + sizeof(Address));
  return return_address && is_return_address(walk, *return_address) ? std::optional(frame) : std::nullopt;
}

}  // namespace hotline
