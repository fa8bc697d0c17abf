#include "report/answer/memory_answer.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "profile/memory.h"
#include "report/answer/hints.h"
#include "report/answer/own_lines.h"
#include "report/answer/process_tables.h"
#include "report/memory/selections.h"
#include "report/text/flat_table.h"

namespace hotline {
namespace {

constexpr size_t kLinesOfTime = 3;
constexpr size_t kLargestProcesses = 3;

// Says each warning once, though it may hold for every measure.
class Headings {
 public:
  explicit Headings(const Terminal& terminal) : terminal_(terminal) {}

  std::string of(std::vector<std::string> facts, const Overview& overview) {
    std::erase(facts, "");
    Overview shown{.facts = std::move(facts)};
    for (const std::string& warning : overview.warnings) {
      if (std::ranges::count(said_, warning) == 0) shown.warnings.push_back(said_.emplace_back(warning));
    }
    return render(shown, terminal_);
  }

 private:
  const Terminal& terminal_;
  std::vector<std::string> said_;
};

class Section {
 public:
  Section(const Selection& selection, Headings& headings)
      : analysis(selection),
        lines(analysis),
        by_process(is_by_process(selection.profile)),
        heading(headings.of({analysis.overview.facts[0], activity_line(analysis)}, analysis.overview)) {}

  std::string table(SourceFinder& sources, const Terminal& terminal, Room room) const {
    if (by_process) return process_table(analysis.profile, terminal, room);
    return lines.count != 0 ? own_table(analysis, lines, sources, terminal, room)
                            : render_flat(analysis, {Key::function}, sources, terminal, room);
  }

  const Analysis analysis;
  const OwnLines lines;
  const bool by_process;
  const std::string heading;
};

std::string time_in_brief(const Analysis& analysis, Headings& headings, const Terminal& terminal) {
  const Profile& profile = analysis.profile;
  const char* title = profile.header.wall ? "wall time" : "CPU time";
  if (profile.samples.empty()) return paragraph(fmt::format("{}: no samples", title), Style::bold, terminal);
  const double time = static_cast<double>(analysis.busy()) * static_cast<double>(profile.header.period);
  const std::string heading = headings.of(
      {fmt::format("{}: {}", title, time_text(time)), activity_line(analysis)}, analysis.overview);
  const OwnLines lines(analysis);
  std::string most;
  for (size_t index = 0; index < std::min(lines.count, kLinesOfTime); ++index) {
    const Row& row = lines.rows[index];
    const std::string part =
        printable(fmt::format("{}{} {}", index == 0 ? "" : ", ", percent(row.cost.self, analysis.busy()),
                              row.line == 0 ? row.name : place_of(row, profile, terminal)));
    if (index != 0 && display_width(most + part) > terminal.columns) break;
    most += part;
  }
  return most.empty() ? heading : heading + shorten(most, terminal.columns, Cut::end) + "\n";
}

std::string more_reports(const Selection& selection) {
  std::vector<std::string> events;
  events.reserve(selection.memory.size() + 1);
  for (const Selection& each : selection.memory) events.push_back(each.profile.header.event);
  if (!selection.profile.samples.empty() && !selection.profile.header.event.empty())
    events.push_back(selection.profile.header.event);
  const std::string last = events.back();
  events.pop_back();
  return fmt::format("for more: hotline report{} --event {}{}{}{}", file_arguments(selection),
                     fmt::join(events, ", "), events.empty() ? "" : " or ", last,
                     has_classes(selection.memory[0].profile) ? "; --by class" : "");
}

}  // namespace

std::string render_memory_answer(const Selection& selection, SourceFinder& sources,
                                 const AnswerOptions& options, const Terminal& terminal) {
  Headings headings(terminal);
  std::deque<Section> sections;
  const Selection* allocated = find_memory(selection.memory, kAllocMeasure);
  // What Erlang's VM takes from malloc says nothing of its processes.
  const bool is_erlang = allocated != nullptr ? is_by_process(allocated->profile)
                                              : find_memory(selection.memory, kHeapMeasure) != nullptr;
  for (const Selection& each : selection.memory) {
    if (is_erlang ? &each == allocated : is_alloc_or_live(each.profile.header.event))
      sections.emplace_back(each, headings);
  }
  std::string largest = largest_table(selection.memory, options.rows.value_or(kLargestProcesses), terminal);
  if (!largest.empty())
    largest = paragraph("largest heaps and message queues, each at its peak", Style::bold, terminal) +
              largest + "\n";
  const Analysis time(selection);
  const std::string closing =
      is_erlang || sections.empty()
          ? note_lines(time, options, terminal)
          : closing_lines(sections.front().analysis, sections.front().lines, options, terminal);
  std::string foot = largest + time_in_brief(time, headings, terminal) + "\n" + closing +
                     paragraph("hint: " + more_reports(selection), Style::cool, terminal);
  if (sections.empty()) return foot;
  const Section& first = sections.front();

  size_t taken = height_of(foot);
  for (const Section& section : sections) taken += height_of(section.heading) + 1;
  const size_t height = options.rows ? Terminal::kUnlimited : std::max(options.height, taken) - taken;
  const auto table_of = [&](const Section& section, size_t room, const std::string& other) {
    return section.table(sources, terminal,
                         {room - std::min(room, height_of(other)), options.rows.value_or(SIZE_MAX)});
  };
  if (sections.size() == 1) return first.heading + table_of(first, height, "") + "\n" + foot;
  // Either gets the room that the other does not need.
  const Section& live = sections.back();
  const std::string allocations = table_of(first, height, table_of(live, height * 9 / 20, ""));
  return first.heading + allocations + "\n" + live.heading + table_of(live, height, allocations) + "\n" +
         foot;
}

}  // namespace hotline
