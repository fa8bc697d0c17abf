#include "count/counted.h"

#include "base/error.h"
#include "base/files.h"
#include "profile/recording.h"

namespace hotline::testing {
namespace {

Result count_in(const Scratch& scratch, Arguments command, RunOptions options) {
  command.insert(command.begin(), {"count", "--"});
  options.directory = scratch.path();
  return run_hotline(command, options);
}

}  // namespace

Counted::Counted(const Scratch& scratch, const Arguments& command, RunOptions options)
    : Counted(count_in(scratch, command, std::move(options)), scratch.path("profile.hotline")) {}

Counted::Counted(Result ended, const std::string& recording) : result(std::move(ended)) {
  const auto bytes = read_file(recording);
  if (!bytes) fail("there is no recording; the output is: {}{}", result.out, result.err);
  profile = read_recording(as_bytes(*bytes)).profile;
}

void Counted::for_samples(
    const std::string& prefix,
    const std::function<void(const std::string&, const Frame&, const Sample&)>& visit) const {
  for (const Sample& sample : profile.samples) {
    const Frame& frame = profile[profile[sample.stack].location].frames.front();
    const std::string& name = profile[profile[frame.function].name];
    if (name.starts_with(prefix)) visit(name, frame, sample);
  }
}

int64_t Counted::self(const std::string& function) const { return runs(function, ""); }

int64_t Counted::runs(const std::string& function, const std::string& opcode) const {
  int64_t sum = 0;
  for_samples(function, [&](const std::string& name, const Frame& frame, const Sample& sample) {
    if (name == function && (opcode.empty() || profile[frame.opcode] == opcode)) sum += sample.weight;
  });
  return sum;
}

uint64_t Counted::calls(const std::string& function) const {
  uint64_t sum = 0;
  for (const CallCount& each : profile.call_counts) {
    if (profile[profile[each.function].name] == function) sum += each.calls;
  }
  return sum;
}

std::map<std::string, int64_t> Counted::by_thread(const std::string& function) const {
  std::map<std::string, int64_t> sums;
  for_samples(function, [&](const std::string& name, const Frame&, const Sample& sample) {
    if (name == function) sums[profile[profile[sample.thread].name]] += sample.weight;
  });
  return sums;
}

std::map<std::string, int64_t> Counted::instructions(const std::string& prefix,
                                                     const std::string& thread) const {
  std::map<std::string, int64_t> sums;
  for_samples(prefix, [&](const std::string& name, const Frame& frame, const Sample& sample) {
    if (thread.empty() || profile[profile[sample.thread].name] == thread)
      sums[fmt::format("{} {}", name, frame.bytecode_index)] += sample.weight;
  });
  return sums;
}

std::string Counted::notes() const {
  std::string text;
  for (const std::string& note : profile.notes) text += note + "\n";
  return text;
}

}  // namespace hotline::testing
