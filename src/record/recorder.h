#pragma once

#include "capture/capture.h"
#include "capture/malloc/lobby.h"
#include "process/launcher.h"
#include "record/naming_thread.h"

namespace hotline {

class Sampler;
class StatusLine;

struct RecorderOptions {
  CaptureOptions capture;
  // One of these three.
  std::vector<std::string> command;
  std::vector<uint32_t> pids;
  std::string cgroup;

  bool as_root = false;
  Nanoseconds delay = 0;
  std::optional<Nanoseconds> duration;
  std::optional<Nanoseconds> rotate;  // Each interval is a profile of its own.
  // With the wait for names under a second, so that a recorder that is killed has written all but that.
  Nanoseconds update_interval = 500 * kMillisecond;
  std::string freeze_to;  // Where to save the run for a replay; empty for nowhere.
  bool quiet = false;
};

// One recording from start to end: launches or attaches, samples, and stops when the subject ends, time is
// up, Ctrl-C comes or request_stop() is called. Make it before starting any thread.
class Recorder {
 public:
  explicit Recorder(RecorderOptions options);

  // `on_start` is called once recording has really begun. Returns when the consumer has had everything.
  void record(ProfileConsumer& consumer, const std::function<void()>& on_start = {});
  // Safe from any thread.
  void request_stop() const;
  // Waits for a command that we started, and gives its exit status; else 0.
  int wait_for_command();
  // How a command that we started has ended, if it has. Safe from any thread until wait_for_command().
  Outcome outcome() const { return launcher_ ? launcher_->outcome(signals_) : Outcome{}; }

 private:
  std::optional<Launcher> hold_command();
  void preload_malloc(Launch& launch);
  Subject find_subject();
  void start_command();
  void sample(Sampler& sampler, const NamingThread& naming, StatusLine& status);
  // False if the recording is to end.
  bool sleep_until(Nanoseconds deadline, const std::vector<int>& wake_descriptors);
  // Passes a signal on to the command. True if it asks for the end.
  bool take_stop_signal();
  void wait_for_naming(NamingThread& naming, StatusLine& status);
  bool command_is_running() const;

  RecorderOptions options_;
  std::optional<MallocLobby> malloc_lobby_;
  std::string malloc_refusal_;
  std::optional<Launcher> launcher_;
  StopSignals signals_;
  UniqueFd stop_request_;
  std::vector<UniqueFd> exits_;  // Of the processes that we were asked for, while they live.
  Nanoseconds end_ = UINT64_MAX;
  bool command_started_ = false;
};

}  // namespace hotline
