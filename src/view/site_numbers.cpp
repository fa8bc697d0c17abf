#include "view/site_numbers.h"

#include <algorithm>

#include "base/text.h"
#include "profile/labels.h"
#include "report/aggregate/comparison.h"
#include "report/own/charged_rows.h"
#include "report/source/source_finder.h"

namespace hotline {
namespace {

// What is in square brackets is no function of any runtime. A format that has no runtimes looks native.
RuntimeKind runtime_shown(const std::string& name, RuntimeKind runtime) {
  return name.starts_with('[') ? RuntimeKind::none : std::max(runtime, RuntimeKind::native);
}

}  // namespace

SiteNumbers::SiteNumbers(const Analysis& analysis, PageTables& tables, const MachineListings& machine_code)
    : analysis_(analysis),
      profile_(analysis.profile),
      attribution_(analysis.attribution()),
      tables_(tables),
      machine_code_(machine_code),
      same_(same_functions(profile_)),
      twins_(same_.size()),
      calls_(calls_of_functions(profile_)),
      functions_(same_.size()),
      own_sites_(attribution_.lines().size()),
      sites_at_(profile_.locations.size()) {}

SiteNumbers::SiteNumbers(const Analysis& analysis, SiteNumbers& newer)
    : SiteNumbers(analysis, newer.tables_, newer.machine_code_) {
  newer_ = &newer;
  twins_ = find_twins(profile_, newer.profile_);
  for (const Change& change : compare_rows(analysis, newer.analysis_, Key::own)) {
    if (!change.before.any()) continue;
    const Row& old = change.after.any() ? change.old_row : change.row;
    own_twins_[{old.function, old.file, old.line}] =
        change.after.any() ? std::optional(change.row) : std::nullopt;
  }
}

uint32_t SiteNumbers::function(FunctionId id) {
  const uint32_t index = index_of(same_[index_of(id)]);
  uint32_t& number = functions_[index];
  const size_t known = tables_.functions.size();
  if (number == 0 && twins_[index] != FunctionId::none) number = newer_->function(twins_[index]);
  if (number == 0 && index != 0) {
    const Function& function = profile_[FunctionId{index}];
    number = tables_.functions.size();
    tables_.functions.push_back(
        {.name = profile_[function.name],
         .id = newer_ == nullptr ? FunctionId{index} : FunctionId::none,
         .file = file(id, function.file),
         .line = function.start_line,
         .module = tables_.labels(std::string(base_name(profile_[profile_[function.module].path]))),
         .runtime = runtime_shown(profile_[function.name], function.runtime),
         .calls = calls_[index]});
  }
  if (number == known) tables_.functions[number].is_only_in_older = newer_ != nullptr;
  tables_.functions[number].own |= attribution_.own().contains(id);
  return number;
}

uint32_t SiteNumbers::file(FunctionId function, StringId path) {
  const std::string& text = profile_[path];
  if (const FunctionId twin = twins_[index_of(function)]; twin != FunctionId::none) {
    // Builds differ in their directories.
    const uint32_t number = newer_->function(twin);
    for (auto each = tables_.sampled.lower_bound({number, 0});
         each != tables_.sampled.end() && each->first.first == number; ++each) {
      if (base_name(tables_.files.values[each->first.second]) == base_name(text)) return each->first.second;
    }
    if (path == profile_[function].file) return tables_.functions[number].file;
  }
  const bool lacks_package =
      profile_[function].runtime == RuntimeKind::java && !text.empty() && base_name(text) == text;
  return tables_.files(lacks_package ? java_source_path(profile_[profile_[function].name], text) : text);
}

// A function, a file and a line.
std::array<uint32_t, 3> SiteNumbers::place_of(const Frame& frame) {
  const StringId path = file_of(profile_, frame);
  std::array place{function(frame.function), file(frame.function, path), frame.line};
  const FunctionId twin = twins_[index_of(frame.function)];
  if (twin == FunctionId::none || frame.line == 0) return place;
  const auto own = own_twins_.find({same_[index_of(frame.function)], path, frame.line});
  if (own == own_twins_.end()) {
    place[2] = std::max<int64_t>(
        frame.line + lines_moved(profile_[frame.function], path, newer_->profile_[twin]), 0);
  } else if (const std::optional<Row>& row = own->second) {
    place = newer_->place_of({row->function, row->file, row->line});
  } else {
    // The newer source may have any other text under that number.
    place[1] = tables_.files(tables_.files.values[place[1]] + " (older)");
  }
  return place;
}

SiteFields SiteNumbers::fields_of(const Frame& frame) {
  const auto [function, file, line] = place_of(frame);
  return {function,
          file,
          line,
          static_cast<int>(frame.kind),
          frame.inlined,
          frame.bytecode_index,
          0,
          tables_.labels(instruction_label(profile_, frame, Key::opcode)),
          tables_.labels(instruction_label(profile_, frame, Key::handler)),
          0};
}

std::span<const SiteNumbers::Site> SiteNumbers::sites_at(LocationId id) {
  auto& sites = sites_at_[index_of(id)];
  if (!sites.empty()) return sites;
  const Location& location = profile_[id];
  auto own_line = attribution_.lines_of_locations()[id].begin();
  for (const Frame& frame : location.frames) {
    SiteFields fields = fields_of(frame);
    if (sites.empty() && newer_ == nullptr) fields[kSiteAddress] = machine_code_.number_at(id);
    if (attribution_.own().contains(frame.function)) fields[kSiteOwn] = own_site(*own_line++);
    const auto number = static_cast<uint32_t>(fields[kSiteFunction]);
    tables_.functions[number].kind = frame.kind;
    if (frame.line != 0 && newer_ == nullptr) {
      PageTables::SampledFile& sampled = tables_.sampled[{number, fields[kSiteFile]}];
      sampled.file = file_of(profile_, frame);
      sampled.lines.insert(frame.line);
    }
    sites.push_back({tables_.sites(fields), number, frame.inlined});
  }
  std::ranges::reverse(sites);
  return sites;
}

uint32_t SiteNumbers::own_site(RowId line) {
  uint32_t& site = own_sites_[line];
  if (site == 0 && line != 0) {
    const auto& [function, file, number] = attribution_.lines()[line];
    site = tables_.sites(fields_of({function, file, number}));
  }
  return site;
}

uint32_t SiteNumbers::named(const std::string& name) {
  if (newer_ != nullptr) return newer_->named(name);
  const auto [entry, is_new] = named_.try_emplace(name, tables_.functions.size());
  if (is_new) tables_.functions.push_back({.name = name});
  return entry->second;
}

uint32_t SiteNumbers::via(const Attribution::Charge& charge) {
  if (charge.line == 0) {
    return named(charge.activity == Attribution::kApplication ? std::string(kLibrariesRow)
                                                              : attribution_.activities()[charge.activity]);
  }
  if (charge.via == FunctionId::none) return 0;
  const std::string& name = attribution_.via_name(charge.via);
  return name == profile_[profile_[charge.via].name] ? function(charge.via) : named(name);
}

}  // namespace hotline
