#include "unwind/code/path.h"

#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>

#include <algorithm>

namespace hotline {
namespace {

using End = Path::End;

struct Visit {
  Address address;
  int32_t previous;               // -1 for the first.
  Effect effect;                  // Of the previous instruction.
  std::optional<Address> callee;  // Likewise, if that was a call; 0 if an indirect one.
};

End end_at(const MachineInstruction& instruction) {
  switch (instruction.flow) {
    case MachineInstruction::Flow::returns:
      return End::returns;
    case MachineInstruction::Flow::register_jump:
      return End::register_jump;
    case MachineInstruction::Flow::memory_jump:
      return instruction.distance ? End::slot_jump : End::memory_jump;
    case MachineInstruction::Flow::jump:
      // The JVM's placeholder for a jump to another method, which it has filled in if it ran.
      return instruction.distance == -instruction.length ? End::jump_out : End::none;
    default:
      return End::none;
  }
}

// Whether the registers in `needed` depend on `effect`; if so, updates them to those needed before it.
bool is_needed(const Effect& effect, RegisterSet& needed) {
  switch (effect.kind) {
    case Effect::Kind::none:
      return false;
    case Effect::Kind::forget: {
      const bool matters = (needed & effect.number) != 0;
      needed &= ~effect.number;
      return matters;
    }
    case Effect::Kind::add:
    case Effect::Kind::load:
    case Effect::Kind::mask:
      if ((needed & set_of(effect.to)) == 0) return false;
      needed = (needed & ~set_of(effect.to)) | set_of(effect.from);
      return true;
    case Effect::Kind::store:
    case Effect::Kind::push:
      needed |= set_of(effect.from) | set_of(kStackPointer);
      return true;
    case Effect::Kind::pop:
    case Effect::Kind::leave:
      needed |= set_of(kStackPointer) | set_of(kFramePointer);
      return true;
  }
  return true;
}

Path path_to(std::span<const Visit> visits, int32_t last, End end, Register jump_register) {
  Path path{.end = end, .jump_register = jump_register, .last = visits[last].address};
  RegisterSet needed = kKeptByCalls | set_of(jump_register) | set_of(kLinkRegister.value_or(kStackPointer));
  for (int32_t each = last; each >= 0; each = visits[each].previous) {
    if (is_needed(visits[each].effect, needed)) path.effects.push_back(visits[each].effect);
    if (visits[each].callee) path.calls.push_back({*visits[each].callee, path.effects.size()});
  }
  std::ranges::reverse(path.effects);
  return path;
}

}  // namespace

RegisterSet Effect::written() const {
  switch (kind) {
    case Kind::none:
    case Kind::store:
      return 0;
    case Kind::push:
      return set_of(kStackPointer);
    case Kind::pop:
      return set_of(kStackPointer) | set_of(to);
    case Kind::leave:
      return set_of(kStackPointer) | set_of(kFramePointer);
    case Kind::forget:
      return number;
    default:
      return set_of(to);
  }
}

bool Path::drops_return_address() const {
  if (end != End::register_jump) return false;
  for (auto effect = effects.rbegin(); effect != effects.rend(); ++effect) {
    if (effect->kind == Effect::Kind::pop) return effect->to != kFramePointer;
    if (effect->kind == Effect::Kind::push || effect->kind == Effect::Kind::leave) break;
  }
  return false;
}

MachineInstruction PathFinder::instruction_at(const Memory& code, Address address) {
  constexpr size_t kMostDecoded = 1 << 18;
  if (const auto known = decoded_.find(address - start_); known != decoded_.end()) return known->second;
  std::array<uint8_t, kLongestInstruction> room{};
  const std::span bytes(room.data(), std::min(room.size(), end_ - address));
  const MachineInstruction instruction =
      code.read_into(address, bytes) ? decode_instruction(bytes) : MachineInstruction{};
  // A stub may yet be generated where there is none now.
  if (instruction.flow == MachineInstruction::Flow::stops) return instruction;
  if (decoded_.size() == kMostDecoded) decoded_.clear();
  decoded_.emplace(address - start_, instruction);
  return instruction;
}

std::optional<Address> PathFinder::first_jump(const Memory& code, Address from, Address to) {
  using Flow = MachineInstruction::Flow;
  constexpr int kMostInstructions = 100;
  for (int count = 0; count < kMostInstructions && from < std::min(to, end_); ++count) {
    const MachineInstruction instruction = instruction_at(code, from);
    from += instruction.length;
    if (instruction.flow == Flow::jump && from != to) return from + *instruction.distance;
    if (instruction.flow != Flow::next && instruction.flow != Flow::call && instruction.flow != Flow::branch)
      break;
  }
  return std::nullopt;
}

// A breadth-first search. Branches are taken either way: both must leave the stack in order.
Path PathFinder::find(const Memory& code, Address from, const Goals& goals) {
  using Flow = MachineInstruction::Flow;
  constexpr size_t kMostVisits = 1 << 13;
  const auto is_goal = [&](End end) { return std::ranges::find(goals.ends, end) != goals.ends.end(); };
  constexpr size_t kUsualVisits = 56;
  absl::InlinedVector<Visit, kUsualVisits> visits{{from, -1, {}}};
  absl::flat_hash_set<Address> seen({from}, kUsualVisits);
  Path fallback;
  for (int32_t index = 0; index < std::ssize(visits) && visits.size() < kMostVisits; ++index) {
    const Address address = visits[index].address;
    const bool is_inside = address - start_ < end_ - start_;
    const MachineInstruction instruction = is_inside ? instruction_at(code, address) : MachineInstruction{};
    const Address next = address + instruction.length;

    End end = is_inside ? end_at(instruction) : End::jump_out;
    if (instruction.effect.kind == Effect::Kind::leave && is_goal(End::leaves_frame)) end = End::leaves_frame;
    if (instruction.effect.copies(kStackPointer, kFramePointer) && is_goal(End::makes_frame))
      end = End::makes_frame;
    if (instruction.flow == Flow::call && goals.is_call_site && goals.is_call_site(next))
      end = End::call_site;
    if (is_goal(end)) return path_to(visits, index, end, instruction.jump_register);
    if (end > fallback.end) fallback = path_to(visits, index, end, instruction.jump_register);
    if (end != End::none || instruction.flow == Flow::stops) continue;

    const Address target = instruction.distance ? next + *instruction.distance : 0;
    const auto callee = instruction.flow == Flow::call ? std::optional(target) : std::nullopt;
    if (callee && goals.never_returns && goals.never_returns(target)) continue;
    const bool jumps = instruction.flow == Flow::jump || instruction.flow == Flow::branch;
    if (jumps && seen.insert(target).second) visits.push_back({target, index, {}});
    if (instruction.flow != Flow::jump && seen.insert(next).second) {
      visits.push_back({next, index, instruction.effect, callee});
    }
  }
  fallback.gave_up = visits.size() >= kMostVisits;
  return fallback;
}

}  // namespace hotline
