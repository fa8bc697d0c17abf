#include "runtimes/v8/source/source_map.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/encoding.h"
#include "base/error.h"
#include "base/script_url.h"

namespace hotline::v8 {
namespace {

using Json = nlohmann::json;

constexpr size_t kLongestMapName = 1024;

// Takes a number off `text`: base-64 digits of five bits, the lowest first, with the sign below them all.
int64_t take_vlq(std::string_view& text) {
  static constexpr auto kDigits = [] {
    constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<uint8_t, 256> digits{};
    digits.fill(UINT8_MAX);
    for (size_t i = 0; i < kAlphabet.size(); ++i) digits[kAlphabet[i]] = i;
    return digits;
  }();
  int64_t bits = 0;
  for (int shift = 0; shift <= 30 && !text.empty(); shift += 5) {
    const int64_t digit = kDigits[static_cast<uint8_t>(text[0])];
    if (digit == UINT8_MAX) break;
    text.remove_prefix(1);
    bits |= (digit & 31) << shift;
    if (digit < 32) return (bits & 1) != 0 ? -(bits >> 1) : bits >> 1;
  }
  fail("its mappings are damaged");
}

uint32_t within(int64_t value, size_t limit) {
  if (value < 0 || static_cast<uint64_t>(value) >= limit)
    fail("its mappings point outside its lists or files");
  return value;
}

uint64_t generated_place(int64_t line, int64_t column) {
  return uint64_t{within(line, INT32_MAX)} << 32 | within(column, INT32_MAX);
}

// Without the sources' texts, which are most of a map, and whatever else we have no use for.
Json parse_map(std::string_view text) {
  constexpr int kDeepest = 64;
  constexpr size_t kMostValues = 4'000'000;
  // After each object, the parser looks through all its siblings.
  constexpr size_t kMostLooks = 200'000'000;
  std::array<size_t, kDeepest + 2> siblings{};
  size_t values = 0;
  size_t looks = 0;
  // A server may put this line first, so that the map cannot be run as a script.
  if (text.starts_with(")]}")) text.remove_prefix(std::min(text.find('\n'), text.size()));
  const auto keeps = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    constexpr std::string_view kKeys[] = {"version",  "sourceRoot", "sources", "names",  "mappings",
                                          "sections", "offset",     "line",    "column", "map"};
    if (depth > kDeepest) fail("it is nested too deeply");
    siblings[depth + 1] = 0;
    ++siblings[depth];
    if (event == Json::parse_event_t::object_end) looks += siblings[depth];
    if (++values > kMostValues || looks > kMostLooks) fail("it has too many entries");
    return event != Json::parse_event_t::key ||
           std::ranges::find(kKeys, parsed.get_ref<const std::string&>()) != std::end(kKeys);
  };
  return Json::parse(text, keeps);
}

}  // namespace

class SourceMapReader {
 public:
  SourceMapReader(SourceMap& map, const std::string& folder) : map_(map), folder_(folder) {}

  void add(const Json& json, int64_t line, int64_t column) {
    const Json version = json.is_object() ? json.value("version", Json()) : Json();
    if (version != 3 && version != "3") fail("it is no source map of version 3");
    if (!json.contains("sections")) return add_plain(json, line, column);
    for (const Json& section : json["sections"]) {
      const Json& offset = section.at("offset");
      const int64_t lines = within(offset.at("line"), INT32_MAX);
      add(section.at("map"), line + lines,
          (lines == 0 ? column : 0) + within(offset.at("column"), INT32_MAX));
    }
  }

 private:
  static std::string text_of(const Json& json) {
    return json.is_null() ? "" : json.get_ref<const std::string&>().substr(0, kLongestMapName);
  }

  void add_plain(const Json& json, int64_t line, int64_t column) {
    constexpr size_t kMostSources = 100'000;
    const size_t first_source = map_.sources_.size();
    const size_t first_name = map_.names_.size();
    std::string root = text_of(json.value("sourceRoot", Json()));
    if (!root.empty() && !root.ends_with('/')) root += '/';
    if (first_source + json.at("sources").size() > kMostSources) fail("it has over {} sources", kMostSources);
    for (const Json& source : json["sources"]) {
      const std::string url = text_of(source);
      const bool is_whole = url.starts_with('/') || url.find("://") != url.npos;
      map_.sources_.push_back(url.empty() ? url : resolve_source(is_whole ? url : root + url, folder_));
    }
    if (json.contains("names"))
      std::ranges::transform(json["names"], std::back_inserter(map_.names_), text_of);

    // Each field is a step from the same field of the segment before.
    int64_t source = 0, source_line = 0, source_column = 0, name = 0;
    const absl::string_view mappings = json.at("mappings").get_ref<const std::string&>();
    for (const absl::string_view group : absl::StrSplit(mappings, ';')) {
      for (const absl::string_view piece : absl::StrSplit(group, ',', absl::SkipEmpty())) {
        std::string_view text(piece.data(), piece.size());
        SourceMap::Segment segment{.generated = generated_place(line, column += take_vlq(text))};
        if (!text.empty()) {
          segment.source =
              first_source + within(source += take_vlq(text), map_.sources_.size() - first_source);
          segment.line = within(source_line += take_vlq(text), INT32_MAX);
          segment.column = within(source_column += take_vlq(text), INT32_MAX);
        }
        if (!text.empty())
          segment.name = first_name + within(name += take_vlq(text), map_.names_.size() - first_name);
        if (!text.empty()) fail("its mappings are damaged");
        if (map_.segments_.size() == kMostSegments) fail("it has over {} mappings", kMostSegments);
        map_.segments_.push_back(segment);
      }
      ++line;
      column = 0;
    }
  }

  static constexpr size_t kMostSegments = 8'000'000;

  SourceMap& map_;
  const std::string& folder_;
};

SourceMap::SourceMap(std::string_view json, const std::string& folder) {
  if (json.size() > kLargest) fail("it is larger than {} MB", kLargest >> 20);
  std::string storage;
  try {
    SourceMapReader(*this, folder).add(parse_map(decoded_text(as_bytes(json), storage)), 0, 0);
  } catch (const Json::parse_error& error) {
    fail("it is not JSON at byte {}", error.byte);
  } catch (const Json::exception&) {
    fail("one of its fields is missing, or of the wrong type");
  }
  if (!std::ranges::is_sorted(segments_, {}, &Segment::generated))
    std::ranges::sort(segments_, {}, &Segment::generated);
}

SourceMap::Place SourceMap::find(uint32_t line, uint32_t column) const {
  const uint64_t wanted = uint64_t{line} << 32 | column;
  const auto after = std::ranges::upper_bound(segments_, wanted, {}, &Segment::generated);
  if (after == segments_.begin()) return {};
  const Segment& found = after[-1];
  if (found.generated >> 32 != line || found.source == kNone || sources_[found.source].empty()) return {};
  const bool is_named = found.generated == wanted && found.name != kNone;
  return {&sources_[found.source], found.line, found.column, is_named ? &names_[found.name] : nullptr};
}

std::string resolve_source(std::string_view url, const std::string& folder) {
  const size_t scheme_end = url.find("://");
  std::filesystem::path path;
  if (url.starts_with("file://")) {
    path = path_of_script(url);
  } else if (scheme_end != url.npos) {
    // As in "webpack://shop/./src/cart.ts?1f3a".
    url.remove_prefix(std::min(url.find('/', scheme_end + 3), url.size() - 1) + 1);
    path = url.substr(0, url.find('?'));
  } else {
    path = std::filesystem::path(folder) / percent_decoded(url);
  }
  return path.lexically_normal();
}

}  // namespace hotline::v8
