#include "record/ways.h"

#include "process/procfs.h"
#include "profile/recording.h"
#include "support/deny_perf.h"

namespace hotline::testing {

std::string Recording::program(const std::string& name, const Arguments& flags,
                               const std::string& output) const {
  return scratch.compile("tests/record/programs/" + name + ".c", output.empty() ? name : output, flags);
}

std::string Recording::plugin(const std::string& function) const {
  return program("plugin", {"-shared", "-fPIC", "-DNAME=" + function}, function + ".so");
}

RunOptions Recording::run_options() const {
  RunOptions options{.directory = scratch.path(), .ordinary_user = way().ordinary_user};
  if (way().deny_perf) options.before_exec = deny_perf_events;
  // The scheduler would hold a tracer's timer back with the busy processes of another test.
  options.own_session = way().deny_perf;
  return options;
}

Arguments Recording::record_command(const Arguments& arguments) const {
  return hotline_command({"record", "--capture", way().capture}) + arguments;
}

Stacks Recording::record(const Arguments& command, const Arguments& export_options) const {
  const Result result = try_record(Arguments{"-F", "3000", "--"} + command);
  EXPECT_EQ(result.status, 0) << result.err;
  return Stacks(file(), export_options);
}

Profile Recording::read_profile() const {
  ReadResult result = read_recording(as_bytes(scratch.read("profile.hotline")));
  EXPECT_EQ(result.damage, "");
  return std::move(result.profile);
}

double Recording::coverage() const {
  const Profile profile = read_profile();
  return part_of_cpu_time(profile, Stacks(file()).total() + lost_samples(profile));
}

uint64_t lost_samples(const Profile& profile) {
  uint64_t lost = 0;
  for (const Loss& loss : profile.losses) lost += loss.count;
  return lost;
}

double part_of_cpu_time(const Profile& profile, uint64_t weight) {
  return static_cast<double>(weight * profile.header.period) / static_cast<double>(profile.cpu_time);
}

char process_state(int pid) { return ThreadStat::read(pid).value_or(ThreadStat{}).state; }

}  // namespace hotline::testing
