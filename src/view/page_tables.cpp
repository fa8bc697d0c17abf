#include "view/page_tables.h"

#include <algorithm>

#include "base/text.h"
#include "profile/labels.h"
#include "report/text/row_table.h"
#include "runtimes/all_traits.h"

namespace hotline {
namespace {

constexpr int kMostFoldersAdded = 16;

// As reports show them, but with as many more folders as tell them apart.
std::vector<std::string> distinct_ends(const std::vector<std::string>& paths) {
  std::vector<std::string> ends;
  ends.reserve(paths.size());
  for (const std::string& path : paths) ends.push_back(place_label(path, 0));
  for (int round = 0; round < kMostFoldersAdded; ++round) {
    absl::flat_hash_map<std::string, int> uses;
    for (const std::string& end : ends) ++uses[end];
    if (uses.size() == ends.size()) break;
    for (size_t i = 0; i < ends.size(); ++i) {
      const size_t start = paths[i].size() - ends[i].size();
      if (uses[ends[i]] > 1) ends[i] = paths[i].substr(start < 2 ? 0 : paths[i].rfind('/', start - 2) + 1);
    }
  }
  return ends;
}

void write_functions(const std::vector<PageFunction>& functions, Json& json, Columns& columns) {
  Numbering<RuntimeKind> runtimes;
  Json& names = json["functions"];
  for (const PageFunction& function : functions) {
    names.push_back(printable(function.name));
    columns["functionFile"].push_back(function.file);
    columns["functionLine"].push_back(function.line);
    columns["functionModule"].push_back(function.module);
    columns["functionRuntime"].push_back(runtimes(function.runtime));
    columns["functionOwn"].push_back(function.own);
    columns["functionCalls"].push_back(static_cast<int64_t>(function.calls));
    columns["functionNoSource"].push_back(function.no_source);
  }
  for (const RuntimeKind runtime : runtimes.values)
    json["runtimes"].push_back({{"name", traits_of(runtime).label}, {"hue", traits_of(runtime).hue}});
}

}  // namespace

void write_tables(const PageTables& tables, bool whole_paths, Json& json, Json& details, Columns& columns) {
  write_functions(tables.functions, json, columns);
  for (size_t field = 0; field < kSiteColumns.size(); ++field) {
    Column& column = columns[kSiteColumns[field]];
    for (const SiteFields& site : tables.sites.values) column.push_back(site[field]);
  }
  json["labels"] = printable_list(tables.labels.values);
  json["noSource"] = printable_list(tables.no_source.values);
  std::vector<std::string> paths = tables.files.values;
  json["files"] = printable_list(distinct_ends(paths));
  for (const auto& [file, path] : tables.found_at) paths[file] = path;
  details["paths"] = whole_paths ? printable_list(paths) : json["files"];
}

Json printable_list(const std::vector<std::string>& texts) {
  Json list = Json::array();
  for (const std::string& text : texts) list.push_back(printable(text));
  return list;
}

}  // namespace hotline
