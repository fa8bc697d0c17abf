#include "report/text/json.h"

namespace hotline {

std::string json_text(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

std::string json_identity(const Row& row, const std::string& file) {
  std::string fields = "\"name\":" + json_text(row.name);
  if (!file.empty()) fields += ",\"file\":" + json_text(file);
  if (row.line != 0) fields += ",\"line\":" + std::to_string(row.line);
  return fields;
}

Json json_head(const Profile& profile, const Overview& overview) {
  const Header& header = profile.header;
  Json head{{"unit", header.unit},
            {"total", overview.total},
            {"complete", overview.complete},
            {"lost", overview.lost}};
  if (header.wall) head["waiting"] = overview.waiting;
  if (header.wall && header.period != 0)
    head["period_seconds"] = static_cast<double>(header.period) / kSecond;
  return head;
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

void JsonReport::add(std::string_view field, const Json& value) {
  fmt::format_to(fmt::appender(row_), FMT_COMPILE(",\"{}\":{}"), field, json_text(value));
}

void JsonReport::pass_on(const TextSink& sink) {
  if (text_.size() < TextOutput::kPieceSize) return;
  sink(text_);
  text_.clear();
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
