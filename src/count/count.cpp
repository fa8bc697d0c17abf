#include "count/count.h"

#include "base/error.h"
#include "base/origin.h"
#include "base/output_file.h"
#include "base/text.h"
#include "count/collect.h"
#include "count/only.h"
#include "process/launcher.h"
#include "profile/outcome.h"
#include "profile/recording.h"
#include "report/summary.h"

namespace hotline {
namespace {

// The recording has the whole of each list.
void say_notes(const Profile& profile) {
  constexpr size_t kLongest = 260;
  for (const std::string& note : profile.notes) {
    const size_t cut = note.size() > kLongest ? note.rfind(", ", kLongest) : std::string::npos;
    say(cut == std::string::npos ? note : note.substr(0, cut) + ", ... ('hotline report' lists all)");
  }
}

// All that the summary shows, in a fraction of the rows.
Profile by_line(const Profile& profile) {
  Profile lines{.header = profile.header,
                .outcome = profile.outcome,
                .duration = profile.duration,
                .strings = profile.strings,
                .modules = profile.modules,
                .functions = profile.functions,
                .processes = profile.processes,
                .threads = profile.threads};
  Frame last;
  for (const Sample& sample : profile.samples) {
    const Location& location = profile[profile[sample.stack].location];
    const Frame& frame = location.frames.front();
    const Frame line{.function = frame.function, .file = frame.file, .line = frame.line};
    if (std::exchange(last, line) != line || lines.samples.back().thread != sample.thread) {
      const LocationId added = lines.locations.add({.module = location.module, .frames = {line}});
      lines.samples.push_back(
          {.weight = 0, .stack = lines.stacks.add({.location = added}), .thread = sample.thread});
    }
    lines.samples.back().weight += sample.weight;
  }
  return lines;
}

}  // namespace

int count_command(const CountOptions& options) {
  const count::Only only(options.only);
  OutputFile output(options.output);
  // Whatever happens from here on, an earlier run cannot be taken for this one.
  output.keep_earlier_as_old();
  const count::Agents agents(options.as_root ? std::nullopt : sudo_user(), only.hints());
  Launch launch = make_launch(options.command);
  agents.add_to(launch);
  Launcher launcher(launch, options.as_root);
  StopSignals signals;
  count::MissedRuntimes watch(launcher.pid(), agents.results_folder());
  const Nanoseconds start = clock_now();
  const Nanoseconds date = clock_now(CLOCK_REALTIME);
  launcher.start();
  const int status = launcher.wait(signals);
  const Nanoseconds duration = clock_now() - start;

  count::CountBuilder counts([&](const std::string& name) { return only.selects(name); });
  for (const std::string& pattern : options.only) {
    counts.setting("count's --only", pattern);
    counts.note(fmt::format("Only functions that match '{}' were counted.", pattern));
  }
  const bool saw_runtime = count::collect_counts(agents, watch, launcher.pid(), counts);
  const std::string total = count::total_line(counts.instructions(), counts.methods());
  Profile profile = counts.finish();
  merge_outcome(profile.outcome, launcher.outcome(signals));
  profile.header.start = date;
  profile.duration = duration;
  say_notes(profile);
  if (profile.samples.empty()) {
    say(saw_runtime ? "nothing was counted, so no recording was written"
                    : fmt::format("{} started no Java, PHP or Python, so there is nothing to count; {}",
                                  options.command.front(),
                                  agents.can_count_java() ? "'hotline record' samples any program"
                                                          : count::kHowToCountJava));
    return status != 0 ? status : EXIT_FAILURE;
  }

  print_summary(by_line(profile), options.output, stderr);
  RecordingWriter([&](std::string_view bytes) { output.write(bytes); }).finish(profile);
  mark_recorded_here(output.fd());
  output.publish(OutputFile::Earlier::replace);
  std::fputs(total.c_str(), stderr);
  return status;
}

}  // namespace hotline
