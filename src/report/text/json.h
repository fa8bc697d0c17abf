#pragma once

#include <nlohmann/json.hpp>

#include "report/aggregate/rows.h"

namespace hotline {

using Json = nlohmann::ordered_json;

// The name, and the file and line where they are known.
inline Json json_of(const Row& row, const std::string& file) {
  Json json{{"name", row.name}};
  if (!file.empty()) json["file"] = file;
  if (row.line != 0) json["line"] = row.line;
  return json;
}

// All in ASCII, so that no name can steer a terminal. Bytes that are not UTF-8 become U+FFFD.
inline std::string json_text(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace hotline
