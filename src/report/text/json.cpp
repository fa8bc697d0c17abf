#include "report/text/json.h"

namespace hotline {

std::string json_text(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

std::string json_identity(const Row& row, const std::string& file) {
  std::string fields = "\"name\":" + json_text(row.name);
  if (!file.empty()) fields += ",\"file\":" + json_text(file);
  if (row.line != 0) fields += ",\"line\":" + std::to_string(row.line);
  return fields;
}

JsonReport::JsonReport(Json head, const Overview& overview) {
  if (!overview.warnings.empty()) head["warnings"] = overview.warnings;
  if (!overview.notes.empty()) head["notes"] = overview.notes;
  text_ = json_text(head);
  text_.replace(text_.size() - 1, 1, ",\"rows\":[");
}

void JsonReport::add_row(std::string_view identity) {
  end_row("},");
  row_.push_back('{');
  row_.append(identity);
}

std::string JsonReport::finish() && {
  end_row("}");
  return std::move(text_.append("]}\n"));
}

void JsonReport::end_row(std::string_view ending) {
  if (row_.size() > 0) text_.append(row_.data(), row_.size()).append(ending);
  row_.clear();
}

}  // namespace hotline
