// See https://www.speedscope.app/file-format-schema.json.

#include "formats/viewers/speedscope.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "base/text.h"
#include "formats/common/exported.h"
#include "formats/viewers/timeline.h"
#include "profile/labels.h"
#include "profile/same_functions.h"

namespace hotline {
namespace {

// A shorter one is the timer's jitter.
constexpr double kShortestGapInPeriods = 10;

class SpeedscopeWriter {
 public:
  SpeedscopeWriter(const Profile& profile, bool lines, const TextSink& sink)
      : profile_(profile),
        lines_(lines),
        out_(sink),
        same_(same_functions(profile)),
        location_texts_(profile.locations.size()) {}

  void write() {
    const std::vector<ThreadSamples> threads = samples_by_thread(profile_, "speedscope");
    out_.print(FMT_COMPILE(
        R"({{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"hotline",)"));
    if (const std::string& program = program_name(profile_); !program.empty())
      out_.print(FMT_COMPILE(R"("name":{},)"), json_text(base_name(program)));
    out_.print(FMT_COMPILE(R"("activeProfileIndex":0,"profiles":[)"));
    for (const ThreadSamples& thread : threads) {
      if (&thread != threads.data()) out_.print(FMT_COMPILE(","));
      write_thread(thread);
    }
    out_.print(FMT_COMPILE(R"(],"shared":{{"frames":[{}]}}}}{})"), fmt::to_string(fmt::join(frames_, ",")),
               '\n');
    out_.flush();
  }

 private:
  // Samples follow each other without times of their own, so an empty stack stands for each pause.
  void write_thread(const ThreadSamples& thread) {
    const Nanoseconds unit = time_of_unit(profile_.header);
    const double longest_jitter = kShortestGapInPeriods * static_cast<double>(profile_.header.period);
    const bool has_pauses = unit != 0 && longest_jitter != 0;
    const double start = has_pauses && !thread.samples.empty() ? start_of(thread.samples.front(), unit) : 0;
    out_.print(FMT_COMPILE(R"({{"type":"sampled","name":{},"unit":"{}","startValue":{:.0f},"samples":[)"),
               json_text(thread_label(profile_, thread.thread)),
               unit != 0                         ? "nanoseconds"
               : profile_.header.unit == "bytes" ? "bytes"
                                                 : "none",
               start);
    std::vector<uint64_t> weights;
    double now = start;
    for (const Sample& sample : thread.samples) {
      if (!weights.empty()) out_.print(FMT_COMPILE(","));
      if (const double pause = start_of(sample, unit) - now; has_pauses && pause > longest_jitter) {
        out_.print(FMT_COMPILE("[],"));
        now += static_cast<double>(weights.emplace_back(static_cast<uint64_t>(std::min(pause, 1e18))));
      }
      write_stack(sample.stack);
      now += static_cast<double>(weights.emplace_back(sample.weight * std::max<Nanoseconds>(unit, 1)));
    }
    out_.print(FMT_COMPILE(R"(],"weights":[{}],"endValue":{:.0f}}})"),
               fmt::to_string(fmt::join(weights, ",")), now);
  }

  // A long wait is one heavy sample in the middle of it.
  static double start_of(const Sample& sample, Nanoseconds unit) {
    const double half = static_cast<double>(sample.weight - 1) * static_cast<double>(unit) / 2;
    return std::max(static_cast<double>(sample.time) - half, 0.0);
  }

  void write_stack(StackId stack) {
    if (stack == StackId::none) return out_.print(FMT_COMPILE("[{}]"), frame_index({}));
    for (path_.clear(); stack != StackId::none; stack = profile_[stack].caller)
      path_.push_back(profile_[stack].location);
    text_.clear();
    for (size_t i = path_.size(); i-- > 0;) text_ += location_text(path_[i]);
    out_.print(FMT_COMPILE("[{}]"), std::string_view(text_).substr(1));
  }

  // ",7,3": its frames, the outermost first.
  const std::string& location_text(LocationId id) {
    std::string& text = location_texts_[index_of(id)];
    if (!text.empty()) return text;
    for (const Frame& frame : profile_[id].frames) text.insert(0, fmt::format(",{}", frame_index(frame)));
    return text;
  }

  size_t frame_index(const Frame& frame) {
    const Function& function = profile_[frame.function];
    const bool has_line = lines_ && frame.line != 0;
    const StringId file = has_line ? file_of(profile_, frame) : function.file;
    const uint32_t line = has_line ? frame.line : function.start_line;
    const auto [entry, is_new] =
        indexes_.try_emplace({same_[index_of(frame.function)], file, has_line ? line : 0}, frames_.size());
    if (!is_new) return entry->second;
    std::string name = frame.function == FunctionId::none ? "[no stack]" : profile_[function.name];
    if (has_line) name += fmt::format(" ({}:{})", base_name(profile_[file]), line);
    frames_.push_back(fmt::format(R"({{"name":{}{}{}}})", json_text(name),
                                  file == StringId::none ? "" : R"(,"file":)" + json_text(profile_[file]),
                                  line == 0 ? "" : fmt::format(R"(,"line":{})", line)));
    return entry->second;
  }

  const Profile& profile_;
  bool lines_;
  TextOutput out_;
  std::vector<FunctionId> same_;
  std::vector<std::string> frames_;
  absl::flat_hash_map<std::tuple<FunctionId, StringId, uint32_t>, size_t> indexes_;
  std::vector<std::string> location_texts_;
  std::vector<LocationId> path_;
  std::string text_;
};

}  // namespace

void write_speedscope(const Profile& profile, bool lines, const TextSink& sink) {
  SpeedscopeWriter(profile, lines, sink).write();
}

}  // namespace hotline
