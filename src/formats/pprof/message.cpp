#include "formats/pprof/message.h"

#include "formats/common/imported.h"
#include "formats/pprof/schema.h"

namespace hotline::pprof {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr size_t kMaxSampleTypes = 1024;

void take_field(Message& message, pbf_reader& field) {
  switch (const uint32_t number = field.tag()) {
    case profile_field::sample_type:
      if (message.sample_types.size() == kMaxSampleTypes)
        fail("it has over {} sample types", kMaxSampleTypes);
      return message.sample_types.push_back(numbers_of(bytes_field(field)));
    case profile_field::sample:
      return message.samples.push_back(bytes_field(field));
    case profile_field::mapping:
    case profile_field::function: {
      const Numbers row = numbers_of(bytes_field(field));
      auto& table = number == profile_field::mapping ? message.mappings : message.functions;
      if (!table.emplace(row[mapping_field::id], row).second) fail("two rows have the id {}", row[1]);
      return;
    }
    case profile_field::location: {
      const std::string_view row = bytes_field(field);
      const uint64_t id = numbers_of(row)[location_field::id];
      if (!message.locations.emplace(id, row).second) fail("two locations have the id {}", id);
      return;
    }
    case profile_field::string_table:
      return message.strings.push_back(bytes_field(field));
    case profile_field::period_type:
      message.period_type = numbers_of(bytes_field(field));
      return;
    case profile_field::comment:
      return append_numbers(field, message.comments);
    default:
      if (number >= message.scalars.size()) return field.skip();
      message.scalars[number] = number_field(field);
  }
}

}  // namespace

Numbers numbers_of(std::string_view message) {
  Numbers numbers{};
  for (pbf_reader fields = fields_of(message); fields.next();) {
    if (fields.tag() < numbers.size() && fields.wire_type() == pbf_wire_type::varint) {
      const uint32_t field = fields.tag();
      numbers[field] = fields.get_uint64();
    } else {
      fields.skip();
    }
  }
  return numbers;
}

void append_numbers(pbf_reader& field, std::vector<uint64_t>& numbers) {
  if (field.wire_type() == pbf_wire_type::varint) return numbers.push_back(field.get_uint64());
  const std::string_view packed = bytes_field(field);
  for (const char* next = packed.begin(); next != packed.end();) {
    if (numbers.size() > kMaxImportedDepth) fail("a list is longer than the limit of {}", kMaxImportedDepth);
    numbers.push_back(protozero::decode_varint(&next, packed.end()));
  }
}

Message::Message(std::string_view file) : bytes(file) {
  std::string_view rest = file;
  try {
    for (pbf_reader fields = fields_of(file); fields.next();
         rest = file.substr(file.size() - fields.length())) {
      take_field(*this, fields);
    }
  } catch (const protozero::end_of_buffer_exception&) {
    note_damage(rest, "a record is cut short");
  } catch (const protozero::exception&) {
    note_damage(rest, "a record is malformed");
  } catch (const Error& error) {
    note_damage(rest, error.what());
  }
}

std::optional<std::string_view> Message::string(uint64_t index) const {
  if (index < strings.size()) return strings[index];
  return index == 0 ? std::optional<std::string_view>("") : std::nullopt;
}

void Message::note_damage(std::string_view part, std::string_view cause) {
  if (damage.empty()) damage = damage_at(part.data() - bytes.data(), cause);
}

// There is no magic number. A profile has a sample type, and nothing but its own fields before that.
bool is_pprof(std::string_view bytes) try {
  for (pbf_reader fields = fields_of(bytes);
       fields.next() && fields.tag() <= profile_field::default_sample_type + 1;) {
    if (fields.tag() != profile_field::sample_type) {
      fields.skip();
      continue;
    }
    pbf_reader type = fields_of(bytes_field(fields));
    const bool has_fields = type.length() > 0;
    while (type.next() && type.tag() <= value_type_field::unit) number_field(type);
    return has_fields && type.length() == 0;
  }
  return false;
} catch (const std::exception&) {
  return false;
}

}  // namespace hotline::pprof
