// See src/types/profile.ts and docs-developer/CHANGELOG-formats.md in firefox-devtools/profiler. The viewer
// upgrades every earlier version of its format, so this keeps to one.

#include "formats/viewers/firefox.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "formats/common/exported.h"
#include "formats/viewers/timeline.h"
#include "profile/labels.h"
#include "profile/same_functions.h"

namespace hotline {
namespace {

constexpr int kProcessedVersion = 49;
constexpr int kGeckoVersion = 24;
constexpr int kMostThreadsShown = 12;

enum Category { kOther, kNative, kKernel, kManaged, kActivity };
constexpr std::pair<std::string_view, std::string_view> kCategories[] = {
    {"Other", "grey"}, {"Native", "blue"}, {"Kernel", "orange"}, {"Managed", "green"}, {"Runtime", "purple"}};

Category category_of(const Function& function, FrameKind kind) {
  if (kind == FrameKind::unknown || kind == FrameKind::truncated) return kOther;
  if (kind == FrameKind::activity || kind == FrameKind::stub) return kActivity;
  if (function.runtime == RuntimeKind::kernel) return kKernel;
  return function.runtime > RuntimeKind::kernel ? kManaged : kNative;
}

double in_milliseconds(Nanoseconds time) { return static_cast<double>(time) / kMillisecond; }
std::string or_null(uint32_t number) { return number == 0 ? "null" : std::to_string(number); }

// A table is an object with an array for each column.
class JsonTable {
 public:
  JsonTable(std::initializer_list<std::string_view> names) : names_(names), columns_(names.size()) {}

  // Takes a value for each column, as JSON, and gives the row's index.
  template <typename... Values>
  uint32_t add(const Values&... values) {
    auto column = columns_.begin();
    (fmt::format_to(std::back_inserter(*column++), FMT_COMPILE(",{}"), values), ...);
    return rows_++;
  }

  void write(std::string_view name, TextOutput& out, std::string_view more = {}) const {
    out.print(FMT_COMPILE(R"("{}":{{{})"), name, more);
    for (size_t i = 0; i < names_.size(); ++i)
      out.print(FMT_COMPILE(R"("{}":[{}],)"), names_[i],
                std::string_view(columns_[i]).substr(rows_ == 0 ? 0 : 1));
    out.print(FMT_COMPILE(R"("length":{}}},)"), rows_);
  }

 private:
  std::vector<std::string_view> names_;
  std::vector<std::string> columns_;
  uint32_t rows_ = 0;
};

// Each thread has its own tables, with only the rows that it uses.
class ThreadWriter {
 public:
  ThreadWriter(const Profile& profile, const std::vector<FunctionId>& same, bool has_times)
      : profile_(profile), same_(same), has_times_(has_times) {}

  void write(const ThreadSamples& samples, const std::vector<Mark>& marks, TextOutput& out) {
    for (const Sample& sample : samples.samples) add_sample(sample);
    for (const Mark& mark : marks)
      markers_.add(string(mark.text), in_milliseconds(mark.time), "null", 0, +kOther, "null");
    const Thread& thread = profile_[samples.thread];
    const Process& process = profile_[thread.process];
    const bool is_named = thread.name != StringId::none;
    // The viewer needs distinct ids, which merged files and virtual threads lack.
    out.print(FMT_COMPILE(R"({{"name":{},"processName":{},"pid":"{}","tid":"{}.{}","isMainThread":{},)"),
              json_text(is_named ? profile_[thread.name] : thread_label(profile_, samples.thread)),
              json_text(process_label(profile_, thread.process)), process.pid, thread.tid,
              index_of(samples.thread), thread.tid == process.pid);
    out.print(FMT_COMPILE(R"("processType":"default","processStartupTime":0,"processShutdownTime":null,)"
                          R"("registerTime":0,"unregisterTime":null,"pausedRanges":[],)"));
    const std::string& unit = profile_.header.unit;
    samples_.write("samples", out,
                   fmt::format(R"("weightType":"{}",)", unit == "bytes"         ? "bytes"
                                                        : unit == "nanoseconds" ? "tracing-ms"
                                                                                : "samples"));
    markers_.write("markers", out);
    stacks_.write("stackTable", out);
    frames_.write("frameTable", out);
    functions_.write("funcTable", out);
    resources_.write("resourceTable", out);
    JsonTable{"libIndex", "address", "name", "functionSize"}.write("nativeSymbols", out);
    out.print(FMT_COMPILE(R"("stringArray":[{}]}})"), fmt::to_string(fmt::join(strings_, ",")));
  }

 private:
  void add_sample(const Sample& sample) {
    const auto weight = static_cast<double>(sample.weight);
    const Nanoseconds unit = time_of_unit(profile_.header);
    // Without it, the viewer draws a thread as busy from each sample to the next.
    const double cpu_time = sample.state == ThreadState::waiting ? 0 : weight * static_cast<double>(unit);
    // It also takes samples to be an interval apart, and draws none that share a time.
    const double time = has_times_ ? in_milliseconds(sample.time) : untimed_++;
    samples_.add(stack(sample.stack), time,
                 profile_.header.unit == "nanoseconds" ? weight / kMillisecond : weight,
                 cpu_time / kMicrosecond);
  }

  uint32_t string(StringId id) {
    const auto [entry, is_new] = string_indexes_.try_emplace(id, strings_.size());
    if (is_new) strings_.push_back(json_text(id == StringId::none ? "[no stack]" : profile_[id]));
    return entry->second;
  }

  int64_t resource(ModuleId module) {
    constexpr int kUnknownKind = 0;
    if (profile_[module].path == StringId::none) return -1;
    const auto [entry, is_new] = resource_indexes_.try_emplace(module);
    if (is_new) entry->second = resources_.add("null", string(profile_[module].path), "null", kUnknownKind);
    return entry->second;
  }

  // A frame has no file of its own there, so code that is included from another is a function to itself.
  uint32_t function(const Frame& frame) {
    const FunctionId id = same_[index_of(frame.function)];
    const StringId file = file_of(profile_, frame);
    const auto [entry, is_new] = function_indexes_.try_emplace({id, file});
    if (!is_new) return entry->second;
    const Function& row = profile_[id];
    return entry->second = functions_.add(string(row.name), row.runtime > RuntimeKind::kernel, false,
                                          resource(row.module),
                                          file == StringId::none ? "null" : std::to_string(string(file)),
                                          or_null(file == row.file ? row.start_line : 0), "null");
  }

  uint32_t push(std::optional<uint32_t> caller, const Frame& frame, size_t inline_depth) {
    const int category = category_of(profile_[frame.function], frame.kind);
    const uint32_t its_function = function(frame);
    const auto [row, is_new_frame] =
        frame_indexes_.try_emplace({its_function, frame.line, inline_depth, category});
    if (is_new_frame)
      row->second = frames_.add(-1, inline_depth, category, 0, its_function, "null", 0, "null",
                                or_null(frame.line), "null");
    const auto [entry, is_new] = callees_.try_emplace({caller.value_or(UINT32_MAX), row->second});
    if (is_new)
      entry->second = stacks_.add(row->second, caller ? std::to_string(*caller) : "null", category, 0);
    return entry->second;
  }

  uint32_t stack(StackId id) {
    if (id == StackId::none) return push({}, {}, 0);
    for (; id != StackId::none && !stack_indexes_.contains(id); id = profile_[id].caller)
      unplaced_.push_back(id);
    std::optional<uint32_t> index;
    if (id != StackId::none) index = stack_indexes_[id];
    for (; !unplaced_.empty(); unplaced_.pop_back()) {
      const std::vector<Frame>& frames = profile_[profile_[unplaced_.back()].location].frames;
      for (size_t depth = 0; depth < frames.size(); ++depth)
        index = push(index, frames[frames.size() - 1 - depth], depth);
      stack_indexes_[unplaced_.back()] = index.value_or(0);
    }
    return index.value_or(0);
  }

  const Profile& profile_;
  const std::vector<FunctionId>& same_;
  bool has_times_;
  double untimed_ = 0;
  JsonTable samples_{"stack", "time", "weight", "threadCPUDelta"};
  JsonTable markers_{"name", "startTime", "endTime", "phase", "category", "data"};
  JsonTable stacks_{"frame", "prefix", "category", "subcategory"};
  JsonTable frames_{"address",      "inlineDepth",   "category",       "subcategory", "func",
                    "nativeSymbol", "innerWindowID", "implementation", "line",        "column"};
  JsonTable functions_{"name", "isJS", "relevantForJS", "resource", "fileName", "lineNumber", "columnNumber"};
  JsonTable resources_{"lib", "name", "host", "type"};
  std::vector<std::string> strings_;
  absl::flat_hash_map<StringId, uint32_t> string_indexes_;
  absl::flat_hash_map<ModuleId, uint32_t> resource_indexes_;
  absl::flat_hash_map<std::pair<FunctionId, StringId>, uint32_t> function_indexes_;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, size_t, int>, uint32_t> frame_indexes_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> callees_;
  absl::flat_hash_map<StackId, uint32_t> stack_indexes_;
  std::vector<StackId> unplaced_;
};

void write_meta(const Profile& profile, size_t threads, TextOutput& out) {
  const Header& header = profile.header;
  const std::string& program = program_name(profile);
  out.print(
      FMT_COMPILE(
          R"("meta":{{"version":{},"preprocessedProfileVersion":{},"product":{},"importedFrom":"Hotline",)"),
      kGeckoVersion, kProcessedVersion, json_text(program.empty() ? "Hotline" : base_name(program)));
  out.print(
      FMT_COMPILE(R"("interval":{},"startTime":{},"processType":0,"stackwalk":1,"symbolicated":true,)"
                  R"("markerSchema":[],"usesOnlyOneStackType":true,"sourceCodeIsNotOnSearchfox":true,)"),
      header.period != 0 ? in_milliseconds(header.period) : 1.0, in_milliseconds(header.start));
  if (time_of_unit(header) != 0)
    out.print(FMT_COMPILE(R"("sampleUnits":{{"time":"ms","eventDelay":"ms","threadCPUDelta":"µs"}},)"));
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min<size_t>(threads, kMostThreadsShown); ++i)
    parts.push_back(std::to_string(i));
  out.print(FMT_COMPILE(R"("initialSelectedThreads":[0],"initialVisibleThreads":[{}],)"),
            fmt::to_string(fmt::join(parts, ",")));
  parts.clear();
  for (const std::string& note : profile.notes)
    parts.push_back(fmt::format(R"({{"label":"Note","format":"string","value":{}}})", json_text(note)));
  out.print(FMT_COMPILE(R"("extra":[{{"label":"Hotline","entries":[{}]}}],)"),
            fmt::to_string(fmt::join(parts, ",")));
  parts.clear();
  for (const auto& [name, colour] : kCategories)
    parts.push_back(fmt::format(R"({{"name":"{}","color":"{}","subcategories":["Other"]}})", name, colour));
  out.print(FMT_COMPILE(R"("categories":[{}]}},)"), fmt::to_string(fmt::join(parts, ",")));
}

}  // namespace

void write_firefox(const Profile& profile, const TextSink& sink) {
  const std::vector<ThreadSamples> threads = samples_by_thread(profile, "the Firefox Profiler");
  const std::vector<FunctionId> same = same_functions(profile);
  const bool has_times = std::ranges::any_of(profile.samples, &Sample::time);
  std::vector<std::vector<Mark>> marks(profile.threads.size());
  for (const Mark& mark : profile.marks) marks[index_of(mark.thread)].push_back(mark);
  TextOutput out(sink);
  out.print(FMT_COMPILE("{{"));
  write_meta(profile, threads.size(), out);
  out.print(FMT_COMPILE(R"("libs":[],"pages":[],"threads":[)"));
  for (const ThreadSamples& thread : threads) {
    if (&thread != threads.data()) out.print(FMT_COMPILE(","));
    ThreadWriter(profile, same, has_times).write(thread, marks[index_of(thread.thread)], out);
  }
  out.print(FMT_COMPILE("]}}\n"));
  out.flush();
}

}  // namespace hotline
