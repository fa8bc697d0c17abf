#pragma once

#include <gmock/gmock.h>

#include "profile/profile.h"
#include "support/arguments.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {

// A back end with a kind of user.
struct Way {
  std::string name;
  std::string capture;
  bool ordinary_user = false;
  bool deny_perf = false;
};

inline const Way kBpf{"bpf", "bpf"};
inline const Way kPerfAsRoot{"perf_as_root", "perf"};
inline const Way kPerf{"perf", "perf", true};
inline const Way kPtrace{"ptrace", "ptrace", true};
inline const Way kPtraceByTimer{"ptrace_by_timer", "auto", true, true};

inline std::string way_name(const ::testing::TestParamInfo<Way>& info) { return info.param.name; }
inline void PrintTo(const Way& way, std::ostream* out) { *out << way.name; }

class Recording : public ::testing::Test {
 protected:
  virtual Way way() const { return {"auto", "auto"}; }

  std::string program(const std::string& name, const Arguments& flags = {},
                      const std::string& output = {}) const;
  std::string plugin(const std::string& function) const;
  std::string file() const { return scratch.path("profile.hotline"); }
  RunOptions run_options() const;
  // `hotline record` with `arguments` after the back end's.
  Arguments record_command(const Arguments& arguments) const;
  Result try_record(const Arguments& arguments) const {
    return run(record_command(arguments), run_options());
  }
  // Records `command` at 3,000 Hz, and expects success.
  Stacks record(const Arguments& command, const Arguments& export_options = {}) const;
  Profile read_profile() const;
  // The weights of all samples, kept or reported lost, over the CPU time that the kernel counted.
  double coverage() const;

  Scratch scratch;
};

class RecordingEachWay : public Recording, public ::testing::WithParamInterface<Way> {
 protected:
  Way way() const override { return GetParam(); }
  void SetUp() override {
    if (!way().ordinary_user && !is_root()) GTEST_SKIP() << "needs root";
  }
};

// Without the rows of [not sampled], for a claim about stacks. A busy machine leaves ptrace more of those.
inline Stacks sampled(const Stacks& stacks) { return stacks.matching(R"(^([^\[]|\[[^n]))"); }
uint64_t lost_samples(const Profile& profile);
// The time that `weight` stands for, over the CPU time that the kernel counted.
double part_of_cpu_time(const Profile& profile, uint64_t weight);
// The letter that ps shows; 0 if the process is gone.
char process_state(int pid);

}  // namespace hotline::testing
