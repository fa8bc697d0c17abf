#include "report/answer/process_tables.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>

#include "profile/labels.h"
#include "profile/memory.h"
#include "report/memory/selections.h"

namespace hotline {
namespace {

using enum TextTable::Kind;

struct ProcessRow {
  std::string task;
  std::string pid;  // Or how many there were.
  std::string node;
  int64_t amount = 0;

  bool is_same_process(const ProcessRow& other) const {
    return task == other.task && pid == other.pid && node == other.node;
  }
};

// By falling amount; but those that stand for no known process come last.
std::vector<ProcessRow> process_rows(const Profile& profile) {
  using Identity = std::tuple<StringId, ProcessId, StringId>;
  absl::flat_hash_map<Identity, int64_t> amounts;
  for (const Sample& sample : profile.samples) {
    const StringId pid = sample.task == StringId::none ? StringId::none : sample.label;
    amounts[{sample.task, pid == StringId::none ? ProcessId::none : profile[sample.thread].process, pid}] +=
        sample.weight;
  }
  std::vector<std::pair<Identity, int64_t>> sorted(amounts.begin(), amounts.end());
  std::ranges::sort(sorted);

  std::vector<ProcessRow> rows;
  for (size_t index = 0, count = 0; index < sorted.size(); ++index) {
    const auto& [task, node, pid] = sorted[index].first;
    if (index != 0 && !is_level(profile.header.event) && task == std::get<0>(sorted[index - 1].first)) {
      const bool has_more = profile[pid].starts_with("[other");
      rows.back() = {rows.back().task, fmt::format("{}{} processes", has_more ? "over " : "", ++count), "",
                     rows.back().amount + sorted[index].second};
      continue;
    }
    count = 1;
    rows.push_back({task == StringId::none ? "[outside Erlang's heaps]" : profile[task], profile[pid],
                    node == ProcessId::none ? "" : process_label(profile, node), sorted[index].second});
  }
  std::ranges::stable_sort(rows, std::greater(), [&](const ProcessRow& row) {
    return std::pair(!row.pid.empty() || !is_level(profile.header.event), row.amount);
  });
  return rows;
}

bool has_several_nodes(const std::vector<ProcessRow>& rows) {
  const auto first = std::ranges::find_if(rows, [](const ProcessRow& row) { return !row.node.empty(); });
  return std::any_of(first, rows.end(),
                     [&](const ProcessRow& row) { return !row.node.empty() && row.node != first->node; });
}

}  // namespace

bool is_by_process(const Profile& profile) {
  const std::string& measure = profile.header.event;
  if (measure != kAllocMeasure && measure != kHeapMeasure && measure != kQueueMeasure) return false;
  double excess = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.stack == StackId::none) continue;
    const Function& function = profile[profile[profile[sample.stack].location].frames.front().function];
    if (profile[function.name].starts_with("[not sampled")) continue;
    const bool is_process = function.runtime == RuntimeKind::erlang && sample.task != StringId::none &&
                            profile[sample.stack].caller == StackId::none;
    excess += static_cast<double>(sample.weight) * (is_process ? 1 : -1);
  }
  return excess > 0;
}

std::string process_table(const Profile& profile, const Terminal& terminal, Room room) {
  constexpr int64_t kLeastPart = 1000;
  const std::vector<ProcessRow> rows = process_rows(profile);
  const bool with_nodes = has_several_nodes(rows);
  const auto sum_from = [&](size_t first) {
    int64_t sum = 0;
    for (size_t index = first; index < rows.size(); ++index) sum += rows[index].amount;
    return sum;
  };
  const int64_t whole = sum_from(0);
  if (room.rows == SIZE_MAX && terminal.rows != Terminal::kUnlimited && !is_level(profile.header.event)) {
    room.rows = 1;
    while (room.rows < rows.size() && rows[room.rows].amount > whole / kLeastPart) ++room.rows;
  }
  const TableRow row_at = [&](size_t index) {
    const ProcessRow& row = rows[index];
    return RowText{{share_cell(row.amount, whole),
                    {amount_text(profile, row.amount)},
                    {row.task, Style::bold},
                    {row.pid},
                    {with_nodes ? row.node : ""}}};
  };
  const RestRow rest = [&](size_t shown) {
    return std::vector<TextTable::Cell>{share_cell(sum_from(shown), whole),
                                        {amount_text(profile, sum_from(shown))},
                                        more_cell(rows.size() - shown)};
  };
  return render_rows(
      {{"share", number}, {amount_title(profile), number}, {"process", name}, {"pid", code}, {"node", name}},
      rows.size(), row_at, rest, terminal, room);
}

std::string largest_table(const std::vector<Selection>& memory, size_t count, const Terminal& terminal) {
  constexpr int64_t kShortestQueueToShow = 10;
  const auto rows_of = [&](std::string_view measure) {
    const Selection* found = find_memory(memory, measure);
    return found != nullptr ? process_rows(found->profile) : std::vector<ProcessRow>{};
  };
  const std::vector<ProcessRow> heaps = rows_of(kHeapMeasure);
  const std::vector<ProcessRow> queues = rows_of(kQueueMeasure);
  if (heaps.empty()) return {};

  std::vector<ProcessRow> shown(heaps.begin(),
                                heaps.begin() + static_cast<ptrdiff_t>(std::min(count, heaps.size())));
  const auto find = [](const std::vector<ProcessRow>& rows, const ProcessRow& wanted) {
    const auto found =
        std::ranges::find_if(rows, [&](const ProcessRow& row) { return row.is_same_process(wanted); });
    return found != rows.end() ? &*found : nullptr;
  };
  for (size_t index = 0; index < std::min(count, queues.size()); ++index) {
    if (queues[index].amount >= kShortestQueueToShow && find(shown, queues[index]) == nullptr)
      shown.push_back(queues[index]);
  }
  // A crowd of small processes may be what fills the node.
  if (heaps.back().amount > shown.front().amount && find(shown, heaps.back()) == nullptr)
    shown.push_back(heaps.back());

  const bool with_nodes = has_several_nodes(heaps);
  TextTable table({{"heap", number}, {"queue", number}, {"process", name}, {"pid", code}, {"node", name}});
  for (const ProcessRow& row : shown) {
    const ProcessRow* heap = find(heaps, row);
    const ProcessRow* queue = find(queues, row);
    table.add({{heap != nullptr ? bytes_text(static_cast<double>(heap->amount)) : ""},
               {queue != nullptr ? std::to_string(queue->amount) : "-"},
               {row.task, Style::bold},
               {row.pid},
               {with_nodes ? row.node : ""}});
  }
  return table.render(terminal);
}

}  // namespace hotline
