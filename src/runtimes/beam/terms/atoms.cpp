#include "runtimes/beam/terms/atoms.h"

#include "base/bytes.h"

namespace hotline::beam {
namespace {

constexpr uint64_t kAtomsPerSegment = 1024;  // INDEX_PAGE_SIZE, in index.h.
constexpr size_t kMaxAtomBytes = 4 * 255;
constexpr size_t kHeapBinaryBytesOffset = 16;  // In a heap binary (erl_bits.h), from OTP 28.

// Atom, in atom.h.
struct AtomRecord {
  uint64_t index_slot[3];
  uint16_t size;
  uint16_t latin1_size;
  uint32_t order;
  uint64_t text;
};

}  // namespace

const std::string* Atoms::text(Term atom, const Memory& memory) {
  if (const auto found = texts_.find(atom); found != texts_.end()) return &found->second;
  std::optional<std::string> text = is_atom(atom) ? read(atom_index(atom), memory) : std::nullopt;
  return text ? &texts_.emplace(atom, std::move(*text)).first->second : nullptr;
}

bool Atoms::is(Term atom, std::string_view wanted, const Memory& memory) {
  const std::string* found = text(atom, memory);
  return found != nullptr && *found == wanted;
}

std::optional<std::string> Atoms::read(uint64_t index, const Memory& memory) const {
  const Address segment = memory.read<Address>(segments_ + index / kAtomsPerSegment * 8).value_or(0);
  const Address address = memory.read<Address>(segment + index % kAtomsPerSegment * 8).value_or(0);
  const auto record = memory.read<AtomRecord>(address);
  // A record holds its own index, after two words of hash bucket.
  if (!record || static_cast<uint32_t>(record->index_slot[2]) != index || record->size > kMaxAtomBytes) {
    return std::nullopt;
  }
  const auto bytes = memory.read_bytes(
      text_is_binary_ ? pointer_of(record->text) + kHeapBinaryBytesOffset : record->text, record->size);
  return bytes ? std::optional(std::string(as_text(*bytes))) : std::nullopt;
}

}  // namespace hotline::beam
