#include "view/page_sources.h"

#include <algorithm>

#include "base/text.h"
#include "report/annotate/instructions.h"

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

}  // namespace

EmbeddedSource embed_sources(const Profile& profile, SourceFinder& sources, PageProfile& page) {
  std::vector<int64_t> totals(profile.functions.size());
  for (const Row& row : aggregate(profile, Key::function)) totals[index_of(row.function)] = row.cost.total;
  std::vector<std::pair<uint32_t, uint32_t>> wanted;
  for (const auto& each : page.sampled_lines) wanted.push_back(each.first);
  std::ranges::stable_sort(wanted, std::greater(),
                           [&](const auto& each) { return totals[index_of(page.functions[each.first])]; });

  const Bodies bodies = bodies_of(profile);
  std::set<const SourceFile*> files;
  std::set<FunctionId> functions;
  EmbeddedSource embedded;
  size_t bytes = std::min(json_text(page.json).size(), kPageBudget - kLeastSourceBudget);
  for (const auto& [function_number, file_number] : wanted) {
    const FunctionId id = page.functions[function_number];
    const Function& function = profile[id];
    const StringId path = page.files[file_number];
    const SourceFile* file = sources.find(id, path);
    if (bytes > kPageBudget) {
      embedded.left_out += file != nullptr && path == function.file;
      continue;
    }
    Json listing{{"fn", function_number}, {"file", file_number}};
    KnownLines known{page.sampled_lines[{function_number, file_number}]};
    if (const auto body = bodies.find(id); body != bodies.end() && path == function.file) {
      for (const Instruction& each : body->second->instructions) known.with_code.insert(each.line);
      listing["instructions"] = instructions_on(profile, *body->second, known.sampled, bytes);
    }
    if (file != nullptr) {
      const std::string_view name = path == function.file ? std::string_view(profile[function.name]) : "";
      for (const uint32_t line : excerpt(*file, name, function.start_line, known)) {
        const std::string text = printable(file->line(line));
        bytes += text.size() + kBytesAroundALine;
        listing["lines"].push_back(Json::array({line, text}));
      }
      listing["newer"] = !sources.newer_than(*file, id).empty();
    }
    if (listing.contains("lines")) {
      files.insert(file);
      functions.insert(id);
    }
    if (listing.contains("lines") || listing.contains("instructions"))
      page.json["listings"].push_back(std::move(listing));
  }
  embedded.functions = functions.size();
  embedded.files = files.size();
  return embedded;
}

}  // namespace hotline
