#pragma once

#include <fmt/compile.h>

#include <nlohmann/json.hpp>

#include "formats/common/text_output.h"
#include "report/aggregate/rows.h"
#include "report/overview.h"

namespace hotline {

using Json = nlohmann::ordered_json;

// All in ASCII, so that no name can steer a terminal. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& json);

// The fields that say which row it is: its name, and its file and line where they are known.
std::string json_identity(const Row& row, const std::string& file);

// The fields that a report of one profile begins with.
Json json_head(const Profile& profile, const Overview& overview);

// What --json prints. There may be millions of rows, so they become text as they are added.
class JsonReport {
 public:
  // The fields of `head` come first, then any warnings and notes, then the rows.
  JsonReport(Json head, const Overview& overview);

  void add_row(std::string_view identity);
  // Adds a number or a truth value to the latest row.
  void add(std::string_view field, std::integral auto value) {
    fmt::format_to(fmt::appender(row_), FMT_COMPILE(",\"{}\":{}"), field, value);
  }
  void add(std::string_view field, const Json& value);
  // Hands over the text of the earlier rows, once there is much of it.
  void pass_on(const TextSink& sink);
  std::string finish() &&;

 private:
  void end_row(std::string_view ending);

  std::string text_;
  fmt::memory_buffer row_;
};

}  // namespace hotline
