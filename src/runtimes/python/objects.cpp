#include "runtimes/python/objects.h"

#include <absl/hash/hash.h>
#include <unicode/utf8.h>

namespace hotline::python {
namespace {

// Bits of a str's state, from those of its kind on.
constexpr uint32_t kIsCompact = 8;
constexpr uint32_t kIsAscii = 16;

struct TextShape {
  uint32_t offset;
  uint32_t size;   // In bytes.
  uint32_t width;  // Of a character; 0 for ASCII.
};

// cpython/unicodeobject.h. The text of all but a subclass's instance is compact: it follows its header.
std::optional<TextShape> shape_of(const Memory& memory, const Layout& layout, Address text) {
  constexpr uint32_t kLongestText = 4096;
  const uint64_t length = layout.text_length.read(memory, text).value_or(0);
  const uint32_t state = layout.text_state.read(memory, text).value_or(0) >> layout.text_kind_bit;
  const uint32_t width = state & 7;
  if ((state & kIsCompact) == 0 || length > kLongestText || (width != 1 && width != 2 && width != 4))
    return std::nullopt;
  const auto count = static_cast<uint32_t>(length);
  return (state & kIsAscii) != 0 ? TextShape{layout.ascii_text, count, 0}
                                 : TextShape{layout.wide_text, count * width, width};
}

std::string as_utf8(std::string_view stored, uint32_t width) {
  std::string text;
  for (size_t at = 0; at < stored.size(); at += width) {
    uint32_t point = 0;
    std::memcpy(&point, &stored[at], width);
    // A byte of a path that is not UTF-8 is kept as one of these surrogates.
    if (point >= 0xdc80 && point <= 0xdcff) {
      text += static_cast<char>(point);
      continue;
    }
    char encoded[4];
    size_t size = 0;
    U8_APPEND_UNSAFE(encoded, size, point);
    text.append(encoded, size);
  }
  return text;
}

}  // namespace

std::optional<std::string> read_text(const Memory& memory, const Layout& layout, Address text) {
  const auto shape = shape_of(memory, layout, text);
  if (!shape) return std::nullopt;
  std::string stored(shape->size, '\0');
  if (!memory.read_into(text + shape->offset, {reinterpret_cast<uint8_t*>(stored.data()), stored.size()}))
    return std::nullopt;
  return shape->width == 0 ? stored : as_utf8(stored, shape->width);
}

std::optional<uint64_t> hash_text(const Memory& memory, const Layout& layout, Address text,
                                  uint32_t most_bytes) {
  const auto shape = shape_of(memory, layout, text);
  if (!shape) return std::nullopt;
  std::array<uint8_t, 256> room;
  const std::span stored = std::span(room).first(std::min(shape->size, most_bytes - shape->offset));
  if (!memory.read_into(text + shape->offset, stored)) return std::nullopt;
  return absl::HashOf(shape->size, as_text(stored));
}

// Not by copy_block(), which would take the place of the block that holds the frames.
void copy_text(Recipe& recipe, const Layout& layout, Recipe::Value text, uint32_t usual_bytes) {
  using enum Recipe::Test;
  constexpr uint32_t kLongBytes = 1200;
  const auto copy_long = [&] { recipe.copy(text, 0, kLongBytes); };
  recipe.copy(text, 0, usual_bytes);
  recipe.when(usual_bytes - layout.ascii_text, below, layout.text_length.load(recipe, text), copy_long, [&] {
    recipe.when(recipe.load(text, layout.text_state, 4, kIsAscii << layout.text_kind_bit), equal, 0,
                copy_long);
  });
}

// cpython/longintrepr.h: the number of digits, which from 3.12 has three bits of flags below it.
std::optional<uint32_t> read_small_number(const Memory& memory, const Layout& layout, Address number) {
  const uint64_t size = layout.size.read(memory, number).value_or(0);
  const bool has_one_digit = layout.minor() >= 12 ? (size & ~uint64_t{4}) == 8 : size == 1;
  return has_one_digit ? layout.digits.read(memory, number) : std::nullopt;
}

std::string LiveObjects::text(Address object) const {
  std::optional<std::string> found = read_text(memory_, layout_, object);
  if (!found) throw kit::BadStructure();
  return std::move(*found);
}

std::vector<uint8_t> LiveObjects::bytes(Address object) const {
  return memory_.values<uint8_t>(object + layout_.bytes, memory_.get(object, layout_.size));
}

std::vector<std::string> LiveObjects::texts(Address tuple) const {
  constexpr uint64_t kMostTexts = 2000;
  const uint64_t count = std::min(memory_.get(tuple, layout_.size), kMostTexts);
  std::vector<std::string> all;
  for (const Address item : memory_.values<Address>(tuple + layout_.tuple_items, count))
    all.push_back(read_text(memory_, layout_, item).value_or("?"));
  return all;
}

bool LiveObjects::is_kind_of(Address type, std::string_view name) const {
  constexpr int kMostBases = 16;
  for (int bases = 0; type != 0 && bases < kMostBases; ++bases) {
    if (memory_.text(memory_.get(type, layout_.type_name)) == name) return true;
    type = memory_.get(type, layout_.type_base);
  }
  return false;
}

// An allocator puts its link, or nothing, where the count was. A count has 32 bits, and flags above 48.
bool LiveObjects::is_alive(Address object) const {
  if (layout_.is_free_threaded) {
    return memory_.get(object, layout_.local_references) != 0 ||
           memory_.get(object, layout_.shared_references) >> 2 > 0;
  }
  const uint64_t count = memory_.word(object);
  return static_cast<uint32_t>(count) != 0 && static_cast<uint16_t>(count >> 32) == 0;
}

// Objects/object_layout.md. An instance has a dictionary, or just the values for the keys that its type has.
Address LiveObjects::attribute(Address object, std::string_view name) const {
  const Address type = memory_.get(object, layout_.type);
  const int minor = layout_.minor();
  const Address dict = memory_.word(minor == 10 ? object + memory_.get(type, layout_.type_dict_offset)
                                                : object - layout_.managed_dict);
  if (dict != 0 && dict % 2 == 0)
    return look_up(memory_.get(dict, layout_.dict_keys), memory_.get(dict, layout_.dict_values), name);
  const Address values = minor == 11   ? memory_.word(object - layout_.managed_dict - sizeof(Address))
                         : minor == 12 ? dict + 1
                                       : object + memory_.get(type, layout_.type_size);
  return look_up(memory_.get(type, layout_.type_keys), values, name);
}

// internal/pycore_dict.h. Entries follow the indices, and end with a key and a value.
Address LiveObjects::look_up(Address keys, Address values, std::string_view name) const {
  constexpr uint64_t kMostAttributes = 1000;
  uint64_t index_bytes = uint64_t{1} << memory_.value<uint8_t>(keys + layout_.keys_size) % 32;
  if (layout_.minor() == 10) {
    const uint64_t slots = memory_.word(keys + layout_.keys_size);
    index_bytes = slots <= 0xff ? slots : 2 * slots;
  }
  const size_t entry_words = layout_.minor() == 10 || memory_.get(keys, layout_.keys_kind) == 0 ? 3 : 2;
  const uint64_t count = std::min(memory_.get(keys, layout_.keys_count), kMostAttributes);
  const auto words = memory_.values<Address>(keys + layout_.keys_indices + index_bytes, count * entry_words);
  for (size_t entry = 0; entry < count; ++entry) {
    const size_t key = (entry + 1) * entry_words - 2;
    if (read_text(memory_, layout_, words[key]) != name) continue;
    return values == 0 ? words[key + 1]
                       : memory_.word(values + layout_.first_value + entry * sizeof(Address));
  }
  throw kit::BadStructure();
}

}  // namespace hotline::python
