#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>

#include "base/error.h"

// protozero only asserts that a field has the type that it is read as. Untrusted input needs a check.

namespace hotline {

inline protozero::pbf_reader fields_of(std::string_view message) { return {message.data(), message.size()}; }

inline std::string_view bytes_field(protozero::pbf_reader& message) {
  if (message.wire_type() != protozero::pbf_wire_type::length_delimited) {
    fail("field {} holds no bytes", message.tag());
  }
  const auto view = message.get_view();
  return {view.data(), view.size()};
}

inline uint64_t number_field(protozero::pbf_reader& message) {
  if (message.wire_type() != protozero::pbf_wire_type::varint)
    fail("field {} holds no number", message.tag());
  return message.get_uint64();
}

}  // namespace hotline
