#include "runtimes/hotspot/source_map.h"

#include <charconv>

namespace hotline::hotspot {
namespace {

std::string_view take_row(std::string_view& text) {
  const size_t end = std::min(text.find('\n'), text.size());
  std::string_view row = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  if (row.ends_with('\r')) row.remove_suffix(1);
  return row;
}

// Takes `mark` and the number after it, if they come next.
bool take_number(std::string_view& row, std::string_view mark, uint32_t& number) {
  if (!row.starts_with(mark)) return false;
  const auto [end, error] = std::from_chars(row.begin() + mark.size(), row.end(), number);
  if (error != std::errc()) return false;
  row = {end, row.end()};
  return true;
}

}  // namespace

SourceMap::SourceMap(std::string_view text) {
  if (take_row(text) != "SMAP") return;
  std::string_view section;
  while (!text.empty()) {
    std::string_view row = take_row(text);
    uint32_t id = 0;
    if (row.starts_with('*')) {
      if (row.starts_with("*S") && !section.empty()) return;
      section = row;
    } else if (section == "*L") {
      add_stretch(row);
    } else if (section == "*F" && take_number(row, "+ ", id) && !row.empty()) {
      // The next row is a path, or from Kotlin a class: either way, the file lies beside it.
      const std::string_view path = take_row(text);
      files_[id] = std::string(path.substr(0, path.rfind('/') + 1)).append(row.substr(1));
    } else if (section == "*F" && take_number(row, "", id) && !row.empty()) {
      files_[id] = row.substr(1);
    }
  }
}

// source_start[#file][,count]:start[,step]
void SourceMap::add_stretch(std::string_view row) {
  Stretch stretch{.file = stretches_.empty() ? 0 : stretches_.back().file};
  if (!take_number(row, "", stretch.source_start)) return;
  take_number(row, "#", stretch.file);
  take_number(row, ",", stretch.count);
  if (!take_number(row, ":", stretch.start)) return;
  take_number(row, ",", stretch.step);
  stretches_.push_back(stretch);
}

std::optional<SourceLine> SourceMap::origin_of(uint32_t line) const {
  for (const Stretch& stretch : stretches_) {
    if (line < stretch.start || line - stretch.start >= uint64_t{stretch.count} * stretch.step) continue;
    const auto file = files_.find(stretch.file);
    if (file == files_.end()) break;
    return SourceLine{file->second, stretch.source_start + (line - stretch.start) / stretch.step};
  }
  return std::nullopt;
}

}  // namespace hotline::hotspot
