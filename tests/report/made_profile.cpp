#include "report/made_profile.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "base/error.h"
#include "profile/recording.h"

namespace hotline::testing {
namespace {

using Flags = std::map<std::string, std::string>;

SiteFrame made_frame(const std::string& text, Flags flags) {
  const size_t at = text.find('@');
  SiteFunction function{.name = text.substr(0, at),
                        .module = flags["module"],
                        .runtime = RuntimeKind::native,
                        .origin = flags["origin"]};
  SiteFrame frame{.inlined = flags.contains("inlined"), .opcode = flags["op"], .handler = flags["handler"]};
  if (at != std::string::npos) {
    function.file = text.substr(at + 1, text.rfind(':') - at - 1);
    frame.line = std::stoul(text.substr(text.rfind(':') + 1));
  }
  if (flags.contains("home")) frame.file = std::exchange(function.file, flags["home"]);
  if (flags.contains("start")) function.start_line = std::stoul(flags["start"]);
  if (flags.contains("index")) frame.bytecode_index = std::stoi(flags["index"]);
  if (flags.contains("kernel")) function.runtime = RuntimeKind::kernel;
  if (flags.contains("java")) function.runtime = RuntimeKind::java;
  if (flags.contains("php")) function.runtime = RuntimeKind::php;
  if (flags.contains("erlang")) function.runtime = RuntimeKind::erlang;
  if (flags.contains("jit")) function.runtime = RuntimeKind::jit;
  if (text.starts_with("[unknown")) frame.kind = FrameKind::unknown;
  if (flags.contains("builtin")) frame.kind = FrameKind::builtin;
  if (flags.contains("stub")) frame.kind = FrameKind::stub;
  if (flags.contains("activity")) frame.kind = FrameKind::activity;
  if (text.starts_with("[truncated")) frame.kind = FrameKind::truncated;
  frame.function = std::make_shared<SiteFunction>(std::move(function));
  return frame;
}

}  // namespace

MadeProfile& MadeProfile::add(const std::string& stack, int64_t weight, Sample sample) {
  std::vector<std::pair<SiteFrames, bool>> locations;
  for (const absl::string_view text : absl::StrSplit(stack, ';', absl::SkipEmpty())) {
    const std::vector<std::string> parts = absl::StrSplit(text, '|');
    Flags flags;
    for (size_t i = 1; i < parts.size(); ++i) {
      flags.insert(std::pair<std::string, std::string>(absl::StrSplit(parts[i], '=')));
    }
    if (!flags.contains("inlined")) locations.emplace_back(SiteFrames{}, flags.contains("vm"));
    locations.back().first.insert(locations.back().first.begin(), made_frame(parts[0], flags));
  }
  for (const auto& [frames, is_vm] : locations) {
    sample.stack = builder_.stack(sample.stack, builder_.location(frames), is_vm);
  }
  sample.weight = weight;
  profile().samples.push_back(sample);
  return *this;
}

ThreadId MadeProfile::thread(uint32_t pid, const std::string& process, uint32_t tid,
                             const std::string& name) {
  const ProcessId id = profile().processes.add({pid, builder_.string(process)});
  return profile().threads.add({id, tid, builder_.string(name)});
}

std::string MadeProfile::save(const std::string& name) {
  std::string bytes;
  Profile copy = profile();
  RecordingWriter([&](std::string_view more) { bytes += more; }).finish(copy);
  return scratch.write(name, bytes);
}

std::string output_of(const Arguments& arguments, const RunOptions& options) {
  const Result result = run_hotline(arguments, options);
  if (result.status != 0) fail("hotline {} ended with {}: {}", arguments[0], result.status, result.err);
  return result.out;
}

nlohmann::json json_output_of(Arguments arguments) {
  arguments.emplace_back("--json");
  return nlohmann::json::parse(output_of(arguments));
}

std::map<std::string, int64_t> column_of(const nlohmann::json& report, const std::string& field) {
  std::map<std::string, int64_t> column;
  for (const auto& row : report.at("rows")) {
    if (const int64_t value = row.value(field, int64_t{0})) column[row.at("name")] += value;
  }
  return column;
}

std::vector<std::string> lines_of(const std::string& text) {
  return absl::StrSplit(text, '\n', absl::SkipEmpty());
}

std::string line_with(const std::string& text, const std::string& part) {
  for (std::string line : lines_of(text)) {
    if (line.find(part) == std::string::npos) continue;
    absl::RemoveExtraAsciiWhitespace(&line);
    return line;
  }
  return {};
}

}  // namespace hotline::testing
