#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "profile/protobuf_fields.h"

namespace hotline::pprof {

// The numeric fields of a small message, by field number; 0 for one that is absent.
using Numbers = std::array<uint64_t, 7>;
Numbers numbers_of(std::string_view message);

// Appends a repeated number, whether it was written packed or not.
void append_numbers(protozero::pbf_reader& field, std::vector<uint64_t>& numbers);

// A profile.proto split into its parts, which may come in any order. It points into the file's bytes.
struct Message {
  explicit Message(std::string_view file);

  // Nothing for an index past the table.
  std::optional<std::string_view> string(uint64_t index) const;
  // Keeps the first damage, at the offset of `part`.
  void note_damage(std::string_view part, std::string_view cause);

  std::string_view bytes;
  std::vector<Numbers> sample_types;
  std::vector<std::string_view> samples;
  absl::flat_hash_map<uint64_t, Numbers> mappings;
  absl::flat_hash_map<uint64_t, std::string_view> locations;
  absl::flat_hash_map<uint64_t, Numbers> functions;
  std::vector<std::string_view> strings;
  std::vector<uint64_t> comments;
  Numbers period_type{};
  std::array<uint64_t, 15> scalars{};  // By profile_field.
  std::string damage;
};

bool is_pprof(std::string_view bytes);

}  // namespace hotline::pprof
