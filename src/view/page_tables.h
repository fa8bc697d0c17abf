#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <set>

#include "profile/profile.h"
#include "view/columns.h"

namespace hotline {

// Numbers things as they are first seen. The default value is always number 0.
template <typename Value>
struct Numbering {
  uint32_t operator()(const Value& value) {
    const auto [entry, is_new] = numbers.try_emplace(value, values.size());
    if (is_new) values.push_back(value);
    return entry->second;
  }
  std::vector<Value> values{Value{}};
  absl::flat_hash_map<Value, uint32_t> numbers{{Value{}, 0}};
};

struct PageFunction {
  std::string name;
  FunctionId id{};  // None if only the older profile has it, or if it is only a row's name.
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t module = 0;
  RuntimeKind runtime{};
  FrameKind kind{};  // Of one of its frames.
  bool own = false;
  bool is_only_in_older = false;  // Of the samples.
  uint64_t calls = 0;
  uint32_t no_source = 0;
};

// A site is all that the page knows of a frame, apart from its caller.
inline constexpr std::array kSiteColumns{"siteFunction", "siteFile",     "siteLine",    "siteKind",
                                         "siteInlined",  "siteBytecode", "siteAddress", "siteOpcode",
                                         "siteHandler",  "siteOwn"};
enum SiteField { kSiteFunction, kSiteFile, kSiteAddress = 6, kSiteOwn = 9 };
using SiteFields = std::array<int64_t, kSiteColumns.size()>;

// What the page's numbers stand for. It numbers only what was sampled, and two profiles alike.
struct PageTables {
  struct SampledFile {
    StringId file{};
    std::set<uint32_t> lines;
  };

  std::vector<PageFunction> functions{{.name = "[no stack]"}};
  Numbering<std::string> files;
  Numbering<std::string> labels;
  Numbering<std::string> no_source;
  Numbering<SiteFields> sites;
  // Of the newer profile, by the numbers of a function and a file.
  std::map<std::pair<uint32_t, uint32_t>, SampledFile> sampled;
  // By a file's number: where its source was found, if it was.
  std::map<uint32_t, std::string> found_at;
};

// Adds the tables to the page. Without `whole_paths` it gets only their ends.
void write_tables(const PageTables& tables, bool whole_paths, Json& json, Json& details, Columns& columns);

Json printable_list(const std::vector<std::string>& texts);

}  // namespace hotline
