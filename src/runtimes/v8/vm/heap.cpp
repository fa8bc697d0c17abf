#include "runtimes/v8/vm/heap.h"

#include <unicode/unistr.h>

namespace hotline::v8 {
namespace {

// From src/objects/string.tq and instance-type.h, the same in V8 10 to 14.
enum StringShape : uint32_t { kSequential, kCons, kExternal, kSliced, kThin = 5 };
constexpr uint32_t kShapeMask = 7;
constexpr uint32_t kOneByte = 8;
constexpr uint32_t kUncachedExternal = 16;
constexpr uint32_t kStringLength = 12;
constexpr uint32_t kStringFirst = 16;   // The characters, or the first half, the parent or the actual string.
constexpr uint32_t kStringSecond = 24;  // The second half, the offset in the parent, or external characters.

}  // namespace

uint32_t Heap::type_by_map(uint64_t map) {
  // Below these types are V8's own, whose maps are made once, in memory that is read-only.
  constexpr uint32_t kFirstProgramType = 1024;
  constexpr size_t kMostMaps = 4096;
  if (const auto known = types_.find(map); known != types_.end()) return known->second;
  const auto type_in = [&](uint64_t each) {
    return is_pointer(each) ? read<uint16_t>(each - 1 + layout_.map_type) : std::nullopt;
  };
  const std::optional<uint16_t> type = type_in(map);
  if (!type || type_in(read<uint64_t>(map - 1).value_or(0)) != layout_.type.map) return kNoType;
  if (*type < kFirstProgramType && types_.size() < kMostMaps) types_[map] = *type;
  return *type;
}

uint32_t Heap::type_of(Address object) {
  return object == 0 ? kNoType : type_by_map(read<uint64_t>(object).value_or(0));
}

bool Heap::is_function(Address object) {
  const uint32_t type = type_of(object);
  return layout_.type.first_function <= type && type <= layout_.type.last_function;
}

Address Heap::field(Address object, uint32_t offset, uint32_t type) {
  const Address found = field(object, offset);
  kit::require(type_of(found) == type);
  return found;
}

int32_t Heap::smi(Address object, uint32_t offset) const {
  const uint64_t found = word(object + offset);
  kit::require(static_cast<uint32_t>(found) == 0);
  return smi_value(found);
}

uint64_t Heap::element(Address array, uint32_t index) const {
  kit::require(index < length(array));
  return word(array + kData + uint64_t{index} * sizeof(Address));
}

void Heap::for_each_piece(Address string, size_t most, const PieceSink& sink) {
  constexpr size_t kMostPieces = 1 << 16;
  struct Part {
    Address string;
    size_t start;
    size_t count;
  };
  const auto length_of = [&](Address each) -> size_t { return value<uint32_t>(each + kStringLength); };
  std::vector<Part> parts{{string, 0, std::min(most, length_of(string))}};
  for (size_t steps = 0; !parts.empty(); ++steps) {
    const auto [each, start, count] = parts.back();
    parts.pop_back();
    if (count == 0) continue;
    const uint32_t type = type_of(each);
    kit::require(steps < kMostPieces && type < layout_.type.first_non_string &&
                 start + count <= length_of(each));
    const bool is_wide = (type & kOneByte) == 0;
    const uint32_t shape = type & kShapeMask;
    if (shape == kSequential || shape == kExternal) {
      kit::require(shape == kSequential || (type & kUncachedExternal) == 0);
      const Address characters = shape == kSequential ? each + kStringFirst : word(each + kStringSecond);
      sink(characters + start * (is_wide ? 2 : 1), count, is_wide);
    } else if (shape == kCons) {
      const Address first = field(each, kStringFirst);
      const size_t split = std::clamp(length_of(first), start, start + count);
      parts.push_back({field(each, kStringSecond), split - length_of(first), start + count - split});
      parts.push_back({first, start, split - start});
    } else {
      const uint32_t offset = shape == kSliced ? smi(each, kStringSecond) : 0;
      parts.push_back({field(each, kStringFirst), start + offset, count});
    }
  }
}

std::string Heap::string(Address object, size_t most) {
  std::string text;
  kit::require(object == 0 || type_of(object) != kNoType);
  if (!is_string(object)) return text;
  std::u16string units;
  for_each_piece(object, most, [&](Address characters, size_t count, bool is_wide) {
    const auto append = [&](const auto& piece) { units.append(piece.begin(), piece.end()); };
    is_wide ? append(values<char16_t>(characters, count)) : append(values<uint8_t>(characters, count));
  });
  return icu::UnicodeString(false, units.data(), static_cast<int32_t>(units.size())).toUTF8String(text);
}

std::string Heap::narrow_string(Address object, size_t most) {
  constexpr size_t kUnitsAtOnce = 64 << 10;
  std::string text;
  for_each_piece(object, most, [&](Address characters, size_t count, bool is_wide) {
    const size_t first = text.size();
    text.resize(first + count);
    const std::span room(reinterpret_cast<uint8_t*>(&text[first]), count);
    if (!is_wide) return kit::require(read_into(characters, room));
    for (size_t done = 0; done < count; done += kUnitsAtOnce) {
      std::ranges::transform(values<char16_t>(characters + 2 * done, std::min(kUnitsAtOnce, count - done)),
                             &room[done], [](char16_t unit) { return std::min<char16_t>(unit, 0x80); });
    }
  });
  return text;
}

}  // namespace hotline::v8
