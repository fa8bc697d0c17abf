#include "view/page.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/embedded.h"
#include "base/error.h"
#include "base/origin.h"
#include "base/text.h"
#include "formats/common/gzip.h"
#include "profile/memory.h"
#include "report/aggregate/noise.h"
#include "report/memory/selections.h"
#include "view/page_sources.h"
#include "view/page_stacks.h"

HOTLINE_EMBEDDED(page_html)
HOTLINE_EMBEDDED(page_style)
HOTLINE_EMBEDDED(page_boot)
HOTLINE_EMBEDDED(page_script)

namespace hotline {
namespace {

// The program with the most samples, or else the file.
std::string page_title(const Selection& selection) {
  const Profile& profile =
      (selection.profile.samples.empty() && !selection.memory.empty() ? selection.memory[0] : selection)
          .profile;
  std::vector<int64_t> weights(profile.processes.size());
  for (const Sample& sample : profile.samples)
    weights[index_of(profile[sample.thread].process)] += sample.weight;
  const Process& busiest =
      profile[static_cast<ProcessId>(std::ranges::max_element(weights) - weights.begin())];
  const std::string& name = profile[busiest.program == StringId::none ? busiest.name : busiest.program];
  return printable(base_name(name.empty() ? selection.files.at(0) : name));
}

Json overview_json(const Overview& overview) {
  return {{"facts", printable_list(overview.facts)},
          {"warnings", printable_list(overview.warnings)},
          {"notes", printable_list(overview.notes)}};
}

std::string measure_label(const Header& header) {
  if (header.unit == kBytes) return header.event == kAllocMeasure ? "allocated" : header.event;
  if (header.period == 0) return header.event.empty() ? header.unit : header.event;
  return header.wall ? "wall time" : "CPU time";
}

// As Measure in web/src/data.ts.
Json measure_json(const Analysis& analysis, size_t first_leaf, size_t end_leaf) {
  const Header& header = analysis.profile.header;
  Json json = overview_json(analysis.overview);
  json.update({{"event", printable(header.event.empty() ? header.unit : header.event)},
               {"label", printable(measure_label(header))},
               {"unit", printable(header.unit)},
               {"wall", header.wall},
               {"period", static_cast<double>(header.period) / kSecond},
               {"aboutOwn", printable(analysis.attribution().own().sentence())},
               {"firstLeaf", first_leaf},
               {"endLeaf", end_leaf}});
  return json;
}

// The page opens on the first.
Json add_measures(const Analysis& analysis, SiteNumbers& sites, PageStacks& stacks, PageTime& time) {
  const Selection& selection = analysis.selection;
  Json measures = Json::array();
  const auto add = [&](const Analysis& measure, const std::vector<Sample>& samples) {
    const size_t first = stacks.leaf_count();
    stacks.add_leaves(samples, measure.profile.header, sites, time);
    measures.push_back(measure_json(measure, first, stacks.leaf_count()));
  };
  stacks.add_frames(sites, selection.memory);
  const bool leads = leads_with_memory(selection);
  if (!leads) add(analysis, selection.profile.samples);
  // Only the samples that the main profile has kept refer to its stacks.
  for (const Selection& memory : selection.memory)
    add(Analysis(memory), find_measure(selection.profile, memory.profile.header.event)->samples);
  if (leads && !selection.profile.samples.empty()) add(analysis, selection.profile.samples);
  return measures;
}

Json machine_code_json(const MachineListings& machine_code, SiteNumbers& sites) {
  Json list = Json::array();
  for (const auto& [place, rows] : machine_code.listings()) {
    const auto& [function, file] = place;
    list.push_back(
        {{"fn", sites.function(function)}, {"file", sites.file(function, file)}, {"instructions", rows}});
  }
  return list;
}

std::string why_no_instructions(const PageOptions& options, const MachineListings& machine_code) {
  if (options.no_source) return "With --no-source a page holds no instructions.";
  std::string text = fmt::format(
      "The page holds no instructions of this function. It has machine code only for the {} hottest "
      "functions "
      "of one recording of your own; for any other, run: hotline annotate NAME --asm",
      MachineListings::kMostFunctions);
  for (const std::string& obstacle : machine_code.obstacles()) text += fmt::format(" ({})", obstacle);
  return printable(text);
}

// Frames and entries take about three bytes each once they are packed.
size_t rough_size(const PageTables& tables, const Columns& columns) {
  size_t bytes = 3 * (columns.at("frameSite").size() + columns.at("entryStep").size());
  for (const PageFunction& function : tables.functions) bytes += function.name.size();
  return bytes;
}

absl::string_view for_abseil(std::string_view text) { return {text.data(), text.size()}; }

std::string html_of(const Json& data, std::string_view tables) {
  // As web/src/boot.ts reads it.
  const std::string packed = gzip(fmt::format("{1}{0}{2}{0}{3}", '\0', page_style(), page_script(), tables));
  // Without a "<", nothing in a script element can end it or open a comment.
  const std::string text = absl::StrReplaceAll(json_text(data), {{"<", "\\u003c"}});
  return absl::StrReplaceAll(for_abseil(page_html()), {{"/*DATA*/", text},
                                                       {"/*PACKED*/", absl::Base64Escape(packed)},
                                                       {"/*BOOT*/", for_abseil(page_boot())}});
}

}  // namespace

Page make_page(const Selection& selection, const Selection* base, const PageOptions& options) {
  const Profile& profile = selection.profile;
  const auto is_negative = [](const Sample& sample) { return sample.weight < 0; };
  if (std::ranges::any_of(profile.samples, is_negative) ||
      (base != nullptr && std::ranges::any_of(base->profile.samples, is_negative))) {
    fail("a flame graph cannot show negative amounts; use 'hotline report', or --base with the two profiles");
  }
  const Analysis analysis(selection);
  const OwnCode& own = analysis.attribution().own();
  const bool is_own = std::ranges::all_of(selection.files, was_recorded_here);
  const MachineListings machine_code =
      is_own && !options.no_source && base == nullptr ? MachineListings(profile, own) : MachineListings();

  PageTables tables;
  Columns columns;
  SiteNumbers sites(analysis, tables, machine_code);
  PageTime time(selection, base == nullptr);
  PageStacks stacks(columns, base != nullptr);
  Json data{{"measures", add_measures(analysis, sites, stacks, time)}};
  data.update(
      {{"title", page_title(selection)}, {"noInstructions", why_no_instructions(options, machine_code)}});
  if (base != nullptr) {
    const Analysis before(*base);
    Json& older = data["base"] = overview_json(before.overview);
    older["scale"] = comparable_scale(base->profile, profile);
    older["firstLeaf"] = stacks.leaf_count();
    SiteNumbers older_sites(before, sites);
    stacks.add_frames(older_sites);
    stacks.add_leaves(base->profile.samples, base->profile.header, older_sites, time);
    data["measures"][0]["endLeaf"] = stacks.leaf_count();
    if (is_in_bytes(profile) && (is_sampled(profile.header) || is_sampled(base->profile.header)))
      older["varianceUnits"] = {variance_unit(profile.header), variance_unit(base->profile.header)};
  }
  stacks.write(data);
  time.write(data, columns);

  std::optional<SourceOptions> where;
  if (!options.no_source) where = {.trees = options.source_trees, .follow_profile = is_own};
  EmbeddedSource source = embed_sources(selection, where, rough_size(tables, columns), tables);
  data["listings"] = std::move(source.listings);
  Json details{{"machineCode", machine_code_json(machine_code, sites)}};
  write_tables(tables, !options.no_source, data, details, columns);
  const std::string bytes = pack_columns(columns, data) + json_text(details);
  return {html_of(data, bytes), std::move(source.about)};
}

}  // namespace hotline
