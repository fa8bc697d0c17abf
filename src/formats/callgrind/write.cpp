#include "formats/callgrind/write.h"

#include <absl/container/flat_hash_map.h>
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
  NameTable(size_t ids, std::string_view no_name, TextOutput& out)
      : no_name_(no_name), out_(out), numbers_(ids) {}

  void print(std::string_view key, uint32_t id, std::string_view name) {
    uint32_t& number = numbers_[id];
    if (number != 0) return out_.print(FMT_COMPILE("{}=({})\n"), key, number);
    number = ++count_;
    out_.print(FMT_COMPILE("{}=({}) {}\n"), key, number,
               name.find_first_not_of(' ') == std::string::npos ? std::string(no_name_) : printable(name));
  }

 private:
  std::string_view no_name_;
  TextOutput& out_;
  std::vector<uint32_t> numbers_;
  uint32_t count_ = 0;
};

// Readers tell functions apart by name and file alone, so those that share both get what sets them apart.
absl::flat_hash_map<FunctionId, std::string> distinct_names(const Profile& profile,
                                                            const callgrind::Costs& costs) {
  absl::flat_hash_map<std::pair<StringId, StringId>, FunctionId> first;
  absl::flat_hash_map<FunctionId, std::string> names;
  for (const callgrind::Line& line : costs.lines) {
    const Function& function = profile[line.function];
    const FunctionId other = first.try_emplace({function.name, function.file}, line.function).first->second;
    if (other == line.function) continue;
    for (const FunctionId id : {other, line.function}) {
      const Function& each = profile[id];
      const std::string& module = profile[profile[each.module].path];
      names[id] = each.file == StringId::none && !module.empty()
                      ? fmt::format("{} ({})", profile[each.name], module)
                      : fmt::format("{} (line {})", profile[each.name], each.start_line);
    }
  }
  return names;
}

std::string event_word(std::string unit) {
  std::ranges::replace_if(unit, std::not_fn(absl::ascii_isalnum), '_');
  return unit.empty() ? "count" : unit;
}

class CallgrindWriter {
 public:
  CallgrindWriter(const Profile& profile, const TextSink& sink) : profile_(profile), out_(sink) {}

  void write(const callgrind::Costs& costs) {
    distinct_names_ = distinct_names(profile_, costs);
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

  void print_file(std::string_view key, StringId file) { files_.print(key, index_of(file), profile_[file]); }

  // A number stands for a function with its file and module, not just for its name.
  void print_function(const std::array<std::string_view, 3>& keys, FunctionId id) {
    const Function& function = profile_[id];
    const StringId module = profile_[function.module].path;
    modules_.print(keys[0], index_of(module), profile_[module]);
    print_file(keys[1], function.file);
    const auto distinct = distinct_names_.find(id);
    functions_.print(keys[2], index_of(id),
                     distinct != distinct_names_.end() ? distinct->second : profile_[function.name]);
  }

  void move_to(const callgrind::Line& line) {
    if (std::exchange(function_, line.function) != line.function) {
      file_ = profile_[line.function].file;
      print_function({"\nob", "fl", "fn"}, line.function);
    }
    if (std::exchange(file_, line.file) != line.file) print_file("fi", line.file);
  }

  void print_call(const callgrind::Line& line, const callgrind::Call& call) {
    move_to(line);
    print_function({"cob", "cfi", "cfn"}, call.callee);
    // Sampling does not count calls, and readers misread a count of 0.
    out_.print(FMT_COMPILE("calls=1 {}\n{} {}\n"), profile_[call.callee].start_line, line.number, call.cost);
  }

  const Profile& profile_;
  TextOutput out_;
  NameTable modules_{profile_.strings.size(), "???", out_};
  NameTable files_{profile_.strings.size(), "???", out_};
  NameTable functions_{profile_.functions.size(), "[no stack]", out_};
  absl::flat_hash_map<FunctionId, std::string> distinct_names_;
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
