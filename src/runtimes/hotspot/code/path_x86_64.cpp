#include "runtimes/hotspot/code/path_x86_64.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace hotline::hotspot {
namespace {

using End = Path::End;

struct Visit {
  Address address;
  int32_t previous;  // -1 for the first.
  Effect effect;     // Of the previous instruction.
};

End end_at(const MachineInstruction& instruction) {
  switch (instruction.flow) {
    case MachineInstruction::Flow::returns:
      return End::returns;
    case MachineInstruction::Flow::register_jump:
      return End::register_jump;
    case MachineInstruction::Flow::memory_jump:
      return End::memory_jump;
    case MachineInstruction::Flow::jump:
      // The JVM's placeholder for a jump to another method, which it has filled in if it ran.
      return instruction.distance == -instruction.length ? End::jump_out : End::none;
    default:
      return End::none;
  }
}

// Whether the registers in `needed` depend on `effect`; if so, updates them to those needed before it.
bool is_needed(const Effect& effect, uint32_t& needed) {
  const auto bit = [](Register name) { return 1U << static_cast<int>(name); };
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
      if ((needed & bit(effect.to)) == 0) return false;
      needed = (needed & ~bit(effect.to)) | bit(effect.from);
      return true;
    case Effect::Kind::store:
    case Effect::Kind::push:
      needed |= bit(effect.from) | bit(Register::rsp);
      return true;
    case Effect::Kind::pop:
    case Effect::Kind::leave:
      needed |= bit(Register::rsp) | bit(Register::rbp);
      return true;
  }
  return true;
}

Path path_to(std::span<const Visit> visits, int32_t last, End end, Register jump_register) {
  Path path{.end = end, .jump_register = jump_register};
  uint32_t needed = kCalleeSaved | set_of(Register::rsp) | 1U << static_cast<int>(jump_register);
  for (int32_t each = last; each >= 0; each = visits[each].previous) {
    if (is_needed(visits[each].effect, needed)) path.effects.push_back(visits[each].effect);
  }
  std::ranges::reverse(path.effects);
  return path;
}

}  // namespace

bool Path::drops_return_address() const {
  if (end != End::register_jump) return false;
  for (auto effect = effects.rbegin(); effect != effects.rend(); ++effect) {
    if (effect->kind == Effect::Kind::pop) return effect->to != Register::rbp;
    if (effect->kind == Effect::Kind::push || effect->kind == Effect::Kind::leave) break;
  }
  return false;
}

MachineInstruction PathFinder::instruction_at(const Memory& code, Address address) {
  if (const auto known = decoded_.find(address - start_); known != decoded_.end()) return known->second;
  std::array<uint8_t, kLongestInstruction> room{};
  const std::span bytes(room.data(), std::min(room.size(), end_ - address));
  const MachineInstruction instruction =
      code.read_into(address, bytes) ? decode_instruction(bytes) : MachineInstruction{};
  // A stub may yet be generated where there is none now.
  if (instruction.length != 0) decoded_.emplace(address - start_, instruction);
  return instruction;
}

std::optional<Address> PathFinder::first_jump(const Memory& code, Address from, Address to) {
  using Flow = MachineInstruction::Flow;
  constexpr int kMostInstructions = 100;
  for (int count = 0; count < kMostInstructions && from < std::min(to, end_); ++count) {
    const MachineInstruction instruction = instruction_at(code, from);
    from += instruction.length;
    if (instruction.flow == Flow::jump && from != to) return from + instruction.distance;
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
  std::vector<Visit> visits{{from, -1, {}}};
  absl::flat_hash_set<Address> seen{from};
  Path fallback;
  for (int32_t index = 0; index < std::ssize(visits) && visits.size() < kMostVisits; ++index) {
    const Address address = visits[index].address;
    const bool is_inside = address - start_ < end_ - start_;
    const MachineInstruction instruction = is_inside ? instruction_at(code, address) : MachineInstruction{};
    const Address next = address + instruction.length;

    End end = is_inside ? end_at(instruction) : End::jump_out;
    if (instruction.effect.kind == Effect::Kind::leave && is_goal(End::leaves_frame)) end = End::leaves_frame;
    if (instruction.flow == Flow::call && goals.is_call_site && goals.is_call_site(next))
      end = End::call_site;
    if (is_goal(end)) return path_to(visits, index, end, instruction.jump_register);
    if (end > fallback.end) fallback = path_to(visits, index, end, instruction.jump_register);
    if (end != End::none || instruction.flow == Flow::stops) continue;

    const bool jumps = instruction.flow == Flow::jump || instruction.flow == Flow::branch;
    if (jumps && seen.insert(next + instruction.distance).second) {
      visits.push_back({next + instruction.distance, index, {}});
    }
    if (instruction.flow != Flow::jump && seen.insert(next).second) {
      visits.push_back({next, index, instruction.effect});
    }
  }
  return fallback;
}

Replay::Replay(const Registers& registers, const SnapshotMemory& stack, std::span<const Effect> effects)
    : registers_(registers), stack_(stack) {
  registers_.forget(Effect::kUnknown);
  for (const Effect& effect : effects) apply(effect);
}

std::optional<uint64_t> Replay::word(Register base, int64_t offset) const {
  const std::optional<uint64_t> start = registers_.get(base);
  if (!start) return std::nullopt;
  for (auto store = stores_.rbegin(); store != stores_.rend(); ++store) {
    if (store->first == *start + offset) return store->second;
  }
  return stack_.word(*start + offset);
}

void Replay::add(Register to, Register from, int64_t number) {
  const std::optional<uint64_t> value = registers_.get(from);
  registers_.set_or_forget(to, value ? std::optional(*value + number) : std::nullopt);
}

void Replay::store(int64_t offset, std::optional<uint64_t> value) {
  if (const auto sp = registers_.get(Register::rsp)) stores_.emplace_back(*sp + offset, value);
}

void Replay::pop(Register to) {
  const std::optional<uint64_t> value = word(Register::rsp, 0);
  add(Register::rsp, Register::rsp, sizeof(Address));
  registers_.set_or_forget(to, value);
}

void Replay::apply(const Effect& effect) {
  constexpr int64_t kWord = sizeof(Address);
  switch (effect.kind) {
    case Effect::Kind::none:
      break;
    case Effect::Kind::add:
      add(effect.to, effect.from, effect.number);
      break;
    case Effect::Kind::load:
      registers_.set_or_forget(effect.to, word(effect.from, effect.number));
      break;
    case Effect::Kind::store:
      store(effect.number, registers_.get(effect.from));
      break;
    case Effect::Kind::mask:
      if (const auto value = registers_.get(effect.to))
        registers_.set(effect.to, *value & int64_t{effect.number});
      break;
    case Effect::Kind::push:
      store(-kWord, registers_.get(effect.from));
      add(Register::rsp, Register::rsp, -kWord);
      break;
    case Effect::Kind::pop:
      pop(effect.to);
      break;
    case Effect::Kind::leave:
      add(Register::rsp, Register::rbp, 0);
      pop(Register::rbp);
      break;
    case Effect::Kind::forget:
      for (int index = 0; index < kRegisterCount; ++index) {
        if ((effect.number >> index & 1) != 0) registers_.forget(static_cast<Register>(index));
      }
  }
}

}  // namespace hotline::hotspot
