#include "unwind/code/lookahead.h"

namespace hotline {

Lookahead::Lookahead(const Registers& registers, const SnapshotMemory& stack, std::span<const Effect> effects)
    : registers_(registers), stack_(stack) {
  registers_.forget(Effect::kUnknown);
  for (const Effect& effect : effects) apply(effect);
}

std::optional<uint64_t> Lookahead::word(Register base, int64_t offset) const {
  const std::optional<uint64_t> start = registers_.get(base);
  if (!start) return std::nullopt;
  for (auto store = stores_.rbegin(); store != stores_.rend(); ++store) {
    if (store->first == *start + offset) return store->second;
  }
  return stack_.word(*start + offset);
}

std::optional<Address> Lookahead::return_address() const {
  return kLinkRegister ? registers_.get(*kLinkRegister) : word(kStackPointer, 0);
}

void Lookahead::add(Register to, Register from, int64_t number) {
  const std::optional<uint64_t> value = registers_.get(from);
  registers_.set_or_forget(to, value ? std::optional(*value + number) : std::nullopt);
}

void Lookahead::store(int64_t offset, std::optional<uint64_t> value) {
  if (const auto sp = registers_.get(kStackPointer)) stores_.emplace_back(*sp + offset, value);
}

void Lookahead::pop(Register to) {
  const std::optional<uint64_t> value = word(kStackPointer, 0);
  add(kStackPointer, kStackPointer, sizeof(Address));
  registers_.set_or_forget(to, value);
}

void Lookahead::apply(const Effect& effect) {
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
      add(kStackPointer, kStackPointer, -kWord);
      break;
    case Effect::Kind::pop:
      pop(effect.to);
      break;
    case Effect::Kind::leave:
      add(kStackPointer, kFramePointer, 0);
      pop(kFramePointer);
      break;
    case Effect::Kind::forget:
      registers_.forget_all(effect.number);
  }
}

}  // namespace hotline
