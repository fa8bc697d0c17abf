#include "view/page.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/embedded.h"
#include "base/error.h"
#include "base/origin.h"
#include "base/text.h"
#include "report/aggregate/comparison.h"
#include "view/page_sources.h"

HOTLINE_EMBEDDED(page_html)
HOTLINE_EMBEDDED(page_style)
HOTLINE_EMBEDDED(page_script)

namespace hotline {
namespace {

// The program with the most samples, or else the file.
std::string page_title(const Selection& selection) {
  const Profile& profile = selection.profile;
  std::vector<int64_t> weights(profile.processes.size());
  for (const Sample& sample : profile.samples)
    weights[index_of(profile[sample.thread].process)] += sample.weight;
  const Process& busiest =
      profile[static_cast<ProcessId>(std::ranges::max_element(weights) - weights.begin())];
  const std::string& name = profile[busiest.program == StringId::none ? busiest.name : busiest.program];
  return printable(base_name(name.empty() ? selection.files.at(0) : name));
}

std::string add_source(const Selection& selection, const PageOptions& options, PageProfile& page) {
  if (options.no_source) return "no source is embedded, because of --no-source";
  const bool is_own = std::ranges::all_of(selection.files, was_recorded_here);
  SourceFinder sources(selection, {.trees = options.source_trees, .follow_profile = is_own});
  const EmbeddedSource embedded = embed_sources(selection.profile, sources, page);
  if (embedded.functions == 0) {
    return is_own || !options.source_trees.empty()
               ? "no source is embedded: none was found; name its directory with --source DIR"
               : "no source is embedded: the profile is not known to be your own recording, so the paths in "
                 "it are not followed; allow a directory with --source DIR";
  }
  return fmt::format(
      "the page embeds the source of {} sampled function{} from {} file{}{}; --no-source leaves it out",
      embedded.functions, embedded.functions == 1 ? "" : "s", embedded.files, embedded.files == 1 ? "" : "s",
      embedded.left_out == 0 ? "" : fmt::format(" ({} colder ones did not fit)", embedded.left_out));
}

// For each function of `from`, the page's number of its twin in `to`, or 0.
std::vector<uint32_t> twin_numbers(const Profile& from, const PageProfile& from_page, const Profile& to,
                                   const PageProfile& to_page) {
  std::vector<uint32_t> number_in_to(to.functions.size());
  for (uint32_t number = 0; number < to_page.functions.size(); ++number) {
    number_in_to[index_of(to_page.functions[number])] = number;
  }
  const std::vector<FunctionId> twins = find_twins(from, to);
  std::vector<uint32_t> numbers;
  numbers.reserve(from_page.functions.size());
  for (const FunctionId id : from_page.functions)
    numbers.push_back(number_in_to[index_of(twins[index_of(id)])]);
  return numbers;
}

absl::string_view for_abseil(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

Page make_page(const Selection& selection, const Selection* base, const PageOptions& options) {
  const Profile& profile = selection.profile;
  if (std::ranges::any_of(profile.samples, [](const Sample& sample) { return sample.weight < 0; })) {
    fail("a flame graph cannot show negative amounts; use 'hotline report', or --base with the two profiles");
  }
  PageProfile shown = encode_for_page(selection);
  Page page{.about_source = add_source(selection, options, shown)};
  Json data{{"title", page_title(selection)}, {"aboutSource", page.about_source}};
  if (base != nullptr) {
    const double scale = comparable_scale(base->profile, profile);
    PageProfile earlier = encode_for_page(*base);
    const std::vector<uint32_t> twins = twin_numbers(profile, shown, base->profile, earlier);
    data["base"] = {{"profile", std::move(earlier.json)}, {"scale", scale}, {"twins", twins}};
  }
  data["profile"] = std::move(shown.json);
  // Without a "<", nothing in a script element can end it or open a comment.
  const std::string text = absl::StrReplaceAll(json_text(data), {{"<", "\\u003c"}});
  page.html = absl::StrReplaceAll(for_abseil(page_html()), {{"/*STYLE*/", for_abseil(page_style())},
                                                            {"/*DATA*/", text},
                                                            {"/*SCRIPT*/", for_abseil(page_script())}});
  return page;
}

}  // namespace hotline
