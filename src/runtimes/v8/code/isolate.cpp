#include "runtimes/v8/code/isolate.h"

namespace hotline::v8 {
namespace {

constexpr Nanoseconds kLease = kSecond;

}  // namespace

Isolate::Isolate(RuntimeHost& host, Builtins& builtins)
    : heap_(host.target().memory, builtins.layout()),
      functions_(heap_, host),
      reader_(heap_, builtins, functions_) {}

bool Isolate::Proof::holds_for(const Sighting& sighting) const {
  return sighting.time <= seen ||
         (closure != 0 && closure == sighting.closure && sighting.time < seen + kLease);
}

void Isolate::begin_round(Nanoseconds now) {
  constexpr size_t kMostPlaces = 200'000;
  constexpr size_t kMostCodes = 50'000;
  if (std::exchange(now_, now) == now) return;
  heap_.forget();
  places_.trim(kMostPlaces);
  if (codes_.size() > kMostCodes) codes_.clear();
  functions_.trim();
}

Isolate::Known* Isolate::known_at(Address address) {
  const auto found = codes_.upper_bound(address);
  return found != codes_.end() && found->second.code->contains(address) ? &found->second : nullptr;
}

bool Isolate::is_closure_of(Address pc, const Sighting& sighting) {
  const Known* known = known_at(pc);
  return known != nullptr && sighting.closure != 0 && known->proof.closure == sighting.closure;
}

// `bytecode` is the array that holds `address`, or 0 for machine code.
Isolate::Known* Isolate::prove(Address address, Address bytecode, const Sighting& sighting) {
  Known* old = known_at(address);
  if (old != nullptr && (old->code->kind == Code::Kind::bytecode ? old->code->object : 0) != bytecode)
    old = nullptr;
  if (old != nullptr && old->proof.holds_for(sighting)) return old;
  if (old != nullptr && heap_.read<Code::Head>(old->code->object) == old->code->head) {
    old->proof = {now_, old->code->function ? sighting.closure : 0};
    return old;
  }

  Address object = 0;
  try {
    const bool is_bytecode = bytecode != 0 && heap_.type_of(bytecode) == heap_.layout().type.bytecode;
    object = is_bytecode ? bytecode : bytecode == 0 ? reader_.find_instructions(address) : 0;
    if (object != 0) {
      auto code = std::make_shared<Code>(is_bytecode ? reader_.read_bytecode(object, sighting.closure)
                                                     : reader_.read_instructions(object, sighting.closure));
      const Address end = code->start + code->size;
      auto overlap = codes_.upper_bound(code->start);
      while (overlap != codes_.end() && overlap->second.code->start < end) overlap = codes_.erase(overlap);
      has_learned_ = true;
      const Proof proof{now_, code->function ? sighting.closure : 0};
      return &(codes_[end] = {std::move(code), proof});
    }
  } catch (const kit::BadStructure&) {  // NOLINT(bugprone-empty-catch): what is known may still serve.
  }
  // It was there before the sample, and has gone since. Had another taken its place, that would be there now.
  if (old == nullptr) return nullptr;
  const bool has_same_closure = sighting.closure != 0 && old->proof.closure == sighting.closure;
  return has_same_closure || (object == 0 && sighting.time < old->proof.seen + kLease) ? old : nullptr;
}

const Isolate::Place* Isolate::place_at(Address address, bool is_return_address, Address bytecode,
                                        const Sighting& sighting) {
  const Address key = address << 1 | (is_return_address ? 1 : 0);
  auto* entry = places_.unproven(key);
  if (entry != nullptr && entry->proof.holds_for(sighting) &&
      (bytecode == 0 || entry->value.code->object == bytecode)) [[likely]]
    return &entry->value.place;
  const Known* known = prove(address - (is_return_address ? 1 : 0), bytecode, sighting);
  if (known == nullptr) return nullptr;
  if (entry != nullptr && entry->value.code == known->code) {
    entry->proof = known->proof;
    return &entry->value.place;
  }
  const Code& code = *known->code;
  const uint64_t offset = address - code.start;
  try {
    kit::require(offset <= code.size);
    Place place{Site(code.frames_at(offset, is_return_address)), code.kind, offset < code.prologue_size};
    has_met_maglev_without_lines_ |=
        code.kind == Code::Kind::maglev && code.positions.empty() && !is_return_address;
    return &places_.keep(key, known->proof, {std::move(place), known->code}).value.place;
  } catch (const kit::BadStructure&) {
    return nullptr;
  }
}

const Isolate::Place* Isolate::in_instructions(Address pc, bool is_return_address, const Sighting& sighting) {
  return place_at(pc, is_return_address, 0, sighting);
}

const Isolate::Place* Isolate::in_bytecode(Address array, int64_t offset, const Sighting& sighting) {
  const Address start = array + heap_.layout().bytecode_data;
  // At a function's entry, the offset is one before its first bytecode.
  const Address address = array + 1 + offset;
  if (address + 1 >= start) {
    if (const Place* place = place_at(std::max(address, start), false, array, sighting)) return place;
  }
  const Known* known = prove(start, array, sighting);
  if (known == nullptr) return nullptr;
  return &without_line_.emplace(Place{Site(known->code->function->frame(std::nullopt, FrameKind::jit))});
}

}  // namespace hotline::v8
