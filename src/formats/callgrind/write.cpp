#include "formats/callgrind/write.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "formats/callgrind/costs.h"

namespace hotline {
namespace {

// The format's compression: "(3) name" the first time, then "(3)".
class NameTable {
 public:
  NameTable(const Profile& profile, std::string_view no_name, TextOutput& out)
      : profile_(profile), no_name_(no_name), out_(out), numbers_(profile.strings.size()) {}

  void print(std::string_view key, StringId id) {
    uint32_t& number = numbers_[index_of(id)];
    if (number != 0) return out_.print(FMT_COMPILE("{}=({})\n"), key, number);
    number = ++count_;
    const std::string name = printable(profile_[id]);
    out_.print(FMT_COMPILE("{}=({}) {}\n"), key, number,
               name.find_first_not_of(' ') == std::string::npos ? no_name_ : name);
  }

 private:
  const Profile& profile_;
  std::string_view no_name_;
  TextOutput& out_;
  std::vector<uint32_t> numbers_;
  uint32_t count_ = 0;
};

std::string event_word(std::string unit) {
  std::ranges::replace_if(unit, std::not_fn(absl::ascii_isalnum), '_');
  return unit.empty() ? "count" : unit;
}

class CallgrindWriter {
 public:
  CallgrindWriter(const Profile& profile, const TextSink& sink) : profile_(profile), out_(sink) {}

  void write(const callgrind::Costs& costs) {
    print_header(costs.total);
    auto call = costs.calls.begin();
    for (uint32_t index = 0; index < costs.lines.size(); ++index) {
      const callgrind::Line& line = costs.lines[index];
      if (line.self > 0) {
        move_to(line);
        out_.print(FMT_COMPILE("{} {}\n"), line.number, line.self);
      }
      for (; call != costs.calls.end() && call->line == index; ++call) print_call(line, *call);
    }
    out_.flush();
  }

 private:
  void print_header(int64_t total) {
    out_.print(FMT_COMPILE("# callgrind format\nversion: 1\ncreator: hotline\n"));
    for (const std::string& note : profile_.notes)
      out_.print(FMT_COMPILE("desc: Note: {}\n"), printable(note));
    out_.print(FMT_COMPILE("positions: line\nevents: {}\nsummary: {}\n"), event_word(profile_.header.unit),
               total);
  }

  void move_to(const callgrind::Line& line) {
    if (std::exchange(function_, line.function) != line.function) {
      const Function& function = profile_[line.function];
      file_ = function.file;
      modules_.print("\nob", profile_[function.module].path);
      files_.print("fl", function.file);
      functions_.print("fn", function.name);
    }
    if (std::exchange(file_, line.file) != line.file) files_.print("fi", line.file);
  }

  void print_call(const callgrind::Line& line, const callgrind::Call& call) {
    move_to(line);
    const Function& callee = profile_[call.callee];
    modules_.print("cob", profile_[callee.module].path);
    files_.print("cfi", callee.file);
    functions_.print("cfn", callee.name);
    // Sampling does not count calls, and readers misread a count of 0.
    out_.print(FMT_COMPILE("calls=1 {}\n{} {}\n"), callee.start_line, line.number, call.cost);
  }

  const Profile& profile_;
  TextOutput out_;
  NameTable modules_{profile_, "???", out_};
  NameTable files_{profile_, "???", out_};
  NameTable functions_{profile_, "[no stack]", out_};
  std::optional<FunctionId> function_;
  StringId file_{};
};

}  // namespace

void write_callgrind(const Profile& profile, const TextSink& sink) {
  if (std::ranges::any_of(profile.samples, [](const Sample& sample) { return sample.weight < 0; })) {
    fail("callgrind files cannot hold negative costs; export to pprof or folded");
  }
  CallgrindWriter(profile, sink).write(callgrind::costs_of(profile));
}

}  // namespace hotline
