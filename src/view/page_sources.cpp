#include "view/page_sources.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "report/annotate/instructions.h"
#include "report/source/excerpt.h"

namespace hotline {
namespace {

// Source fills a page up to about this size, but always gets some room.
constexpr size_t kPageBudget = 8'000'000;
constexpr size_t kLeastSourceBudget = 1'500'000;
constexpr size_t kBytesAroundALine = 12;

// The instructions on sampled lines, as InstructionData.
Json instructions_on(const Profile& profile, const Body& body, const std::set<uint32_t>& lines,
                     size_t& bytes) {
  Json list = Json::array();
  for (const Instruction& each : body.instructions) {
    if (!lines.contains(each.line)) continue;
    const std::string text = printable(instruction_text(profile, each));
    bytes += text.size() + kBytesAroundALine;
    list.push_back(Json::array({each.line, each.index, text}));
  }
  return list;
}

// Empty if the profile has lines for it.
std::string why_no_lines(const PageFunction& function, const PageTables& tables, uint32_t number) {
  const auto sampled = tables.sampled.lower_bound({number, 0});
  if (sampled != tables.sampled.end() && sampled->first.first == number) return {};
  const std::string& module = tables.labels.values[function.module];
  if (function.kind == FrameKind::activity) return "This is what the VM was doing, and no function.";
  if (function.kind == FrameKind::truncated) return "This stands for callers that could not be read.";
  if (function.kind == FrameKind::builtin) return "This function is built into the VM. Look at its callers.";
  if (function.kind == FrameKind::stub)
    return "The VM generated this code from no source. Look at its callers.";
  if (function.runtime == RuntimeKind::kernel)
    return "The kernel's code is recorded without lines. Look at its callers.";
  if (function.is_only_in_older)
    return "Only the older profile has this function, and the page holds the newer one's source.";
  if (function.runtime <= RuntimeKind::native && !module.empty()) {
    return fmt::format(
        "{} has no lines for this function. Build it with -g, or install its debug package, and record "
        "again.",
        module);
  }
  return "The profile has no lines for this function: its runtime or its file format gave none.";
}

class SourceEmbedder {
 public:
  SourceEmbedder(const Selection& selection, const SourceOptions& options, size_t page_size,
                 PageTables& tables)
      : profile_(selection.profile),
        options_(options),
        tables_(tables),
        sources_(selection, options),
        bodies_(bodies_of(profile_)),
        bytes_(std::min(page_size, kPageBudget - kLeastSourceBudget)) {}

  EmbeddedSource run() && {
    std::vector<int64_t> totals(profile_.functions.size());
    for (const Row& row : aggregate(profile_, Key::function)) totals[index_of(row.function)] = row.cost.total;
    std::vector<std::pair<uint32_t, uint32_t>> wanted;
    wanted.reserve(tables_.sampled.size());
    for (const auto& each : tables_.sampled) wanted.push_back(each.first);
    std::ranges::stable_sort(wanted, std::greater(), [&](const auto& each) {
      return totals[index_of(tables_.functions[each.first].id)];
    });
    for (const auto& [function, file] : wanted) {
      const char* lack = add(function, file);
      if (lack == nullptr) functions_.insert(function);
      tables_.functions[function].no_source = functions_.contains(function) ? 0 : tables_.no_source(lack);
    }
    return {std::move(listings_), about()};
  }

 private:
  // Gives why it added no text, or null.
  const char* add(uint32_t function_number, uint32_t file_number) {
    const FunctionId id = tables_.functions[function_number].id;
    const Function& function = profile_[id];
    const auto& [path, sampled] = tables_.sampled[{function_number, file_number}];
    const SourceFile* file = sources_.find(id, path);
    if (file != nullptr && !tables_.found_at.contains(file_number))
      tables_.found_at[file_number] = std::filesystem::absolute(file->path()).lexically_normal();
    if (bytes_ > kPageBudget) {
      left_out_ += file != nullptr && path == function.file;
      return file == nullptr ? why_not_found(function)
                             : "Its source did not fit into the page. Make a smaller one with --focus NAME.";
    }
    Json listing{{"fn", function_number}, {"file", file_number}};
    KnownLines known{sampled};
    if (const auto body = bodies_.find(id); body != bodies_.end() && path == function.file) {
      for (const Instruction& each : body->second->instructions) known.with_code.insert(each.line);
      listing["instructions"] = instructions_on(profile_, *body->second, known.sampled, bytes_);
    }
    if (file != nullptr) {
      const std::string_view name = path == function.file ? std::string_view(profile_[function.name]) : "";
      for (const uint32_t line : excerpt(*file, name, function.start_line, known)) {
        const std::string text = printable(file->line(line));
        bytes_ += text.size() + kBytesAroundALine;
        listing["lines"].push_back(Json::array({line, text}));
      }
      listing["newer"] = !sources_.newer_than(*file, id).empty();
    }
    const bool has_text = listing.contains("lines");
    if (has_text) files_.insert(file);
    if (has_text || listing.contains("instructions")) listings_.push_back(std::move(listing));
    if (file == nullptr) return why_not_found(function);
    return has_text ? nullptr
                    : "The file that was found is too short to be the recorded one. Name the right directory "
                      "with --source DIR.";
  }

  bool may_look() const { return options_.follow_profile || !options_.trees.empty(); }

  const char* why_not_found(const Function& function) const {
    if (!may_look()) {
      return "The profile is not known to be your own recording, so the paths in it were not followed. Allow "
             "a "
             "directory with --source DIR.";
    }
    return function.runtime == RuntimeKind::java
               ? "Its file was not found. Name its directory, its -sources.jar or the JDK's src.zip with "
                 "--source."
               : "Its file was not found. Name its directory with --source DIR.";
  }

  std::string about() const {
    if (functions_.empty()) {
      return may_look() ? "no source is embedded: none was found; name its directory with --source DIR"
                        : "no source is embedded: the profile is not known to be your own recording, so the "
                          "paths in "
                          "it are not followed; allow a directory with --source DIR";
    }
    return fmt::format(
        "the page embeds the source of {} sampled function{} from {} file{}{}; --no-source leaves it out",
        functions_.size(), functions_.size() == 1 ? "" : "s", files_.size(), files_.size() == 1 ? "" : "s",
        left_out_ == 0 ? "" : fmt::format(" ({} colder ones did not fit)", left_out_));
  }

  const Profile& profile_;
  const SourceOptions& options_;
  PageTables& tables_;
  SourceFinder sources_;
  Bodies bodies_;
  size_t bytes_;
  Json listings_ = Json::array();
  std::set<const SourceFile*> files_;
  std::set<uint32_t> functions_;
  size_t left_out_ = 0;
};

}  // namespace

EmbeddedSource embed_sources(const Selection& selection, const std::optional<SourceOptions>& options,
                             size_t page_size, PageTables& tables) {
  for (uint32_t number = 1; number < tables.functions.size(); ++number) {
    PageFunction& function = tables.functions[number];
    const std::string why = why_no_lines(function, tables, number);
    function.no_source = tables.no_source(
        why.empty() && !options ? "The page was written with --no-source. Write it again without that."
                                : why);
  }
  if (!options) return {.about = "no source is embedded, because of --no-source"};
  return SourceEmbedder(selection, *options, page_size, tables).run();
}

}  // namespace hotline
