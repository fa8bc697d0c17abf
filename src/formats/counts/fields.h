#pragma once

#include <algorithm>
#include <protozero/pbf_message.hpp>
#include <string_view>
#include <vector>

namespace hotline::count {

// A message's fields by number, whatever their wire types turn out to be.
template <typename Field>
class Fields {
 public:
  explicit Fields(std::string_view message) {
    for (protozero::pbf_message<Field> in(message.data(), message.size()); in.next();) {
      if (in.wire_type() == protozero::pbf_wire_type::varint) {
        values_.push_back({in.tag(), in.get_uint64()});
      } else if (in.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const Field tag = in.tag();
        const protozero::data_view text = in.get_view();
        values_.push_back({tag, 0, {text.data(), text.size()}});
      } else {
        in.skip();
      }
    }
  }

  struct Value {
    Field tag{};
    uint64_t number = 0;
    std::string_view text;
  };

  uint64_t number(Field tag) const { return find(tag).number; }
  std::string_view text(Field tag) const { return find(tag).text; }
  std::vector<uint64_t> numbers(Field tag) const {
    const std::string_view packed = text(tag);
    std::vector<uint64_t> all;
    for (const char* at = packed.begin(); at != packed.end();)
      all.push_back(protozero::decode_varint(&at, packed.end()));
    return all;
  }
  const std::vector<Value>& all() const { return values_; }

 private:
  Value find(Field tag) const {
    const auto found = std::ranges::find(values_, tag, &Value::tag);
    return found != values_.end() ? *found : Value{};
  }

  std::vector<Value> values_;
};

}  // namespace hotline::count
