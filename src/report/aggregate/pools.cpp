#include "report/aggregate/pools.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <map>

namespace hotline {

std::string pool_of(const std::string& label, Key key) {
  static const RE2 erlang_process(R"(<\d+\.\d+\.\d+> \((.*)\))");
  static const RE2 id(R"( \(\d+\)$)");
  static const RE2 last_number(R"(\d+$)");
  static const RE2 number_apart(R"((^|.*[^[:alnum:]])\d+([^[:alnum:]]\D*)$)");
  std::string pool = label;
  if (key == Key::task) return RE2::FullMatch(label, erlang_process, &pool) ? pool : label;
  RE2::Replace(&pool, id, "");
  if (key == Key::thread && !RE2::Replace(&pool, last_number, "*"))
    RE2::Replace(&pool, number_apart, R"(\1*\2)");
  return pool;
}

std::vector<Row> pooled(const Profile& profile, std::vector<Row> rows, Key key) {
  constexpr size_t kSmallestPool = 3;
  std::map<std::string, std::vector<Row>> pools;
  for (Row& row : rows) pools[pool_of(row.name, key)].push_back(std::move(row));
  rows.clear();
  for (auto& [pool, members] : pools) {
    if (members.size() < kSmallestPool) {
      std::ranges::move(members, std::back_inserter(rows));
      continue;
    }
    Row& sum = rows.emplace_back();
    sum.name = fmt::format("{} ({} {})", pool, members.size(), key == Key::thread ? "threads" : "processes");
    for (const Row& member : members) sum.cost += member.cost;
  }
  sort_rows(profile, rows);
  return rows;
}

}  // namespace hotline
