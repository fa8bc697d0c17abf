#include "unwind/untabled/binary_code.h"

#include <algorithm>

#include "binary/plt.h"
#include "binary/signal_return.h"
#include "binary/unwind_index.h"
#include "unwind/code/lookahead.h"

namespace hotline {
namespace {

using End = Path::End;
using Flow = MachineInstruction::Flow;

constexpr int32_t kStackWord = sizeof(Address);

// What follows a call of one of these belongs to another frame.
bool is_known_not_to_return(std::string_view name) {
  constexpr std::string_view kNames[] = {"abort",
                                         "exit",
                                         "_exit",
                                         "_Exit",
                                         "quick_exit",
                                         "pthread_exit",
                                         "thrd_exit",
                                         "err",
                                         "errx",
                                         "verr",
                                         "verrx",
                                         "longjmp",
                                         "_longjmp",
                                         "siglongjmp",
                                         "__longjmp_chk",
                                         "__assert_fail",
                                         "__stack_chk_fail",
                                         "__chk_fail",
                                         "__fortify_fail",
                                         "__libc_start_main",
                                         "_Unwind_Resume",
                                         "__cxa_throw",
                                         "__cxa_rethrow",
                                         "__cxa_bad_cast",
                                         "__cxa_bad_typeid",
                                         "__cxa_throw_bad_array_new_length",
                                         "_ZSt9terminatev"};
  return std::ranges::find(kNames, name) != std::end(kNames) ||
         (name.starts_with("_ZSt") && name.find("__throw_") != std::string_view::npos);
}

WayOut way_out_of_signal() {
  WayOut way{WayOut::Kind::resumes};
  const auto restore = [&](Register name) {
    way.effects.push_back({Effect::Kind::load, name, kStackPointer, saved_by_signal_at(name)});
  };
  for (int index = 0; index < kRegisterCount; ++index) {
    if (static_cast<Register>(index) != kStackPointer) restore(static_cast<Register>(index));
  }
  restore(kStackPointer);
  return way;
}

// The frame began at `base` + `size`, and has `saved` beneath that.
WayOut way_out_of_frame(Register base, int32_t size, std::span<const FrameSizes::Slot> saved) {
  WayOut way{WayOut::Kind::returns, {{Effect::Kind::add, kStackPointer, base, size}}};
  // A register may also be saved by a move, which FrameSizes follows only for the frame pointer.
  way.effects.push_back(
      {.kind = Effect::Kind::forget, .number = set_of(kCalleeSaved) & ~set_of(kFramePointer)});
  for (const FrameSizes::Slot& slot : saved)
    way.effects.push_back({Effect::Kind::load, slot.name, kStackPointer, -slot.size});
  return way;
}

// A function may fail to return only for some arguments, and then a path runs on into the next function. That
// shows in the stack's alignment, which compilers keep at all calls but those of some local functions.
bool has_misaligned_call(const Path& path) {
  Registers at_call;
  at_call.set(kStackPointer, kPageSize);
  const SnapshotMemory nothing({});
  return std::ranges::any_of(path.calls, [&](const Path::Call& call) {
    const Lookahead end(at_call, nothing, std::span(path.effects).last(call.effects_after));
    const std::optional<Address> sp = end.registers().get(kStackPointer);
    return sp && (*sp + kPushedByCall) % kStackAlignment != 0;
  });
}

// A hostile program may be sampled at ever new addresses.
template <typename Map, typename Make>
const typename Map::mapped_type& remembered(Map& map, const typename Map::key_type& key, Make&& make) {
  constexpr size_t kMostAnswers = 1 << 16;
  if (const auto found = map.find(key); found != map.end()) return found->second;
  if (map.size() == kMostAnswers) map.clear();
  return map.emplace(key, make()).first->second;
}

}  // namespace

BinaryCode::BinaryCode(std::shared_ptr<const ElfFile> elf) : elf_(std::move(elf)) {}

const ElfSegment* BinaryCode::segment_of(ElfAddress address) const {
  const auto found = std::ranges::find_if(elf_->segments(), [&](const ElfSegment& each) {
    return each.executable && address - each.address < each.bytes.size();
  });
  return found == elf_->segments().end() ? nullptr : &*found;
}

std::optional<MachineInstruction> BinaryCode::call_before(ElfAddress address) const {
  const ElfSegment* segment = segment_of(ElfAddress{raw(address) - 1});
  return segment == nullptr ? std::nullopt : call_at_end(segment->bytes.first(address - segment->address));
}

bool BinaryCode::is_return_address(ElfAddress address) {
  return remembered(return_addresses_, address,
                    [&] { return call_before(address) || is_in_signal_return(*elf_, address); });
}

// Only the callees on the shortest way are looked into. If one never returns, another way is sought.
Path BinaryCode::find_path(Address from, std::initializer_list<End> ends, int depth) {
  constexpr int kMostAttempts = 32;
  const ElfSegment* segment = segment_of(ElfAddress{from});
  if (segment == nullptr) return {.gave_up = true};
  const MemoryPiece code{raw(segment->address), segment->bytes};
  PathFinder& finder =
      finders_.try_emplace(segment->address, code.start, code.start + code.bytes.size()).first->second;
  const auto never_returns = [&](Address callee) {
    const auto known = returning_.find(callee);
    return known != returning_.end() && !known->second;
  };
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    Path path = finder.find(SnapshotMemory({&code, 1}), from, {.ends = ends, .never_returns = never_returns});
    // From the first on: what follows one that does not return is of no interest.
    if (std::all_of(path.calls.rbegin(), path.calls.rend(),
                    [&](const Path::Call& call) { return may_return(call.callee, depth + 1); })) {
      return path;
    }
  }
  return {.gave_up = true};
}

bool BinaryCode::may_return(Address callee, int depth) {
  constexpr int kDeepestLook = 12;
  if (!std::exchange(has_read_plt_, true)) {
    for (const PltEntry& entry : read_plt_entries(*elf_)) {
      if (entry.name != nullptr && is_known_not_to_return(entry.name)) returning_[raw(entry.start)] = false;
    }
  }
  if (const auto known = returning_.find(callee); known != returning_.end()) return known->second;
  if (depth > kDeepestLook) return true;
  returning_[callee] = true;  // For a call of itself.
  const Path path = find_path(callee, {End::returns, End::slot_jump, End::jump_out}, depth);
  return returning_[callee] = path.end != End::none || path.gave_up;
}

// The code at a program's or a loader's entry point runs straight on, and takes the stack as the kernel left
// it. A library may name any function as its entry point, but that would make a frame before it calls.
bool BinaryCode::is_in_start(ElfAddress pc) const {
  constexpr uint64_t kLongestStart = 128;
  const uint64_t wanted = pc - elf_->entry_point();
  const Bytes code = elf_->bytes_at(elf_->entry_point());
  bool has_taken_stack = false;
  bool has_called = false;
  for (size_t offset = 0; wanted < kLongestStart && offset < code.size();) {
    if (has_called && offset >= wanted) return offset == wanted || !call_before(pc);
    const MachineInstruction each = decode_instruction(code.subspan(offset));
    if (each.flow != Flow::next && each.flow != Flow::call) return false;
    if (!has_taken_stack && (each.flow == Flow::call || each.effect.kind == Effect::Kind::push ||
                             each.effect.copies(kStackPointer, kStackPointer))) {
      return false;
    }
    has_taken_stack |= each.effect.kind == Effect::Kind::add && each.effect.from == kStackPointer;
    has_called |= each.flow == Flow::call;
    offset += each.length;
  }
  return false;
}

// The head of a lazy PLT jumps to the loader, which takes two words off the stack.
bool BinaryCode::is_lazy_binding(Address jump) const {
  const ElfSection* plt = elf_->section(".plt");
  bool has_pushed = false;
  for (size_t offset = 0; plt != nullptr && offset < plt->bytes.size();) {
    const MachineInstruction each = decode_instruction(plt->bytes.subspan(offset));
    if (each.flow != Flow::next) return has_pushed && raw(plt->address) + offset == jump;
    has_pushed |= each.effect.kind == Effect::Kind::push;
    offset += each.length;
  }
  return false;
}

WayOut BinaryCode::look_ahead(ElfAddress pc, bool interrupted) {
  if (is_in_signal_return(*elf_, pc)) return way_out_of_signal();
  if (is_in_start(pc)) return {WayOut::Kind::root};
  const auto call = interrupted ? std::nullopt : call_before(pc);
  if (call && call->distance && !may_return(raw(pc) + *call->distance, 0)) return {};
  Path path = find_path(raw(pc), {End::returns, End::slot_jump}, 0);
  // A jump through a register or a table may stay in the frame, unless that has just been left.
  const bool is_tail_call = path.end >= End::memory_jump && find_cut(path.effects) != path.effects.end();
  if (path.end != End::returns && path.end != End::slot_jump && !is_tail_call) return {};
  if (call) path.calls.push_back({.effects_after = path.effects.size()});
  if (has_misaligned_call(path) && way_from_entry(pc, interrupted).kind == WayOut::Kind::returns)
    return way_from_entry(pc, interrupted);
  if (path.end == End::slot_jump && is_lazy_binding(path.last))
    path.effects.push_back({Effect::Kind::add, kStackPointer, kStackPointer, 2 * kStackWord});
  return {WayOut::Kind::returns, std::move(path.effects)};
}

const WayOut& BinaryCode::way_ahead(ElfAddress pc, bool interrupted) {
  return remembered(ahead_, {pc, interrupted}, [&] { return look_ahead(pc, interrupted); });
}

const FrameSizes* BinaryCode::sizes_of(const ElfSymbol& function, bool looks_into_callees) {
  constexpr uint64_t kLongestMeasured = 256 << 10;
  const Bytes code = slice(elf_->bytes_at(function.address), 0, function.size);
  if (code.empty() || code.size() > kLongestMeasured) return nullptr;
  const auto never_returns = [&](Address callee) { return looks_into_callees && !may_return(callee, 0); };
  return &remembered(sizes_, function.address, [&] {
    return FrameSizes({.block = code,
                       .block_start = raw(function.address),
                       .end = code.size(),
                       .never_returns = never_returns});
  });
}

WayOut BinaryCode::measure_from_entry(ElfAddress pc, bool interrupted) {
  const ElfAddress address{raw(pc) - (interrupted ? 0 : 1)};
  const ElfSegment* segment = segment_of(address);
  if (!bounds_) bounds_.emplace(*elf_);
  const auto function = segment == nullptr ? std::nullopt : bounds_->around(address, *segment);
  const FrameSizes* sizes = function ? sizes_of(*function, true) : nullptr;
  if (sizes == nullptr) return {};
  const size_t offset = address - function->address;
  if (sizes->prologue().starts_thread) return {WayOut::Kind::root};
  const std::optional<int32_t> size = sizes->at(offset);
  const auto is_in_use = [&](const FrameSizes::Slot& slot) {
    return slot.offset <= offset && slot.size <= size.value_or(slot.size);
  };
  std::vector<FrameSizes::Slot> saved;
  std::ranges::copy_if(sizes->prologue().saved, std::back_inserter(saved), is_in_use);
  if (size && !sizes->varies()) {
    return *size >= 0 ? way_out_of_frame(kStackPointer, *size, saved) : WayOut{};
  }
  const std::optional<FrameSizes::Slot>& frame = sizes->prologue().frame_pointer;
  return frame && is_in_use(*frame) ? way_out_of_frame(kFramePointer, frame->size, saved) : WayOut{};
}

const WayOut& BinaryCode::way_from_entry(ElfAddress pc, bool interrupted) {
  return remembered(from_entry_, {pc, interrupted}, [&] { return measure_from_entry(pc, interrupted); });
}

std::optional<uint64_t> BinaryCode::frame_pointer_distance(ElfAddress address) {
  const auto function = unwind_entry_bounds(*elf_, address);
  const FrameSizes* sizes = function ? sizes_of(*function, false) : nullptr;
  if (sizes == nullptr || sizes->varies() || !sizes->prologue().frame_pointer) return std::nullopt;
  const int32_t distance =
      sizes->at(address - function->address).value_or(0) - sizes->prologue().frame_pointer->size;
  return distance >= 0 ? std::optional<uint64_t>(distance) : std::nullopt;
}

}  // namespace hotline
