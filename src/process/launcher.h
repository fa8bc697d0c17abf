#pragma once

#include <cstdint>

#include "process/launch.h"
#include "process/stop_signals.h"

namespace hotline {

struct Outcome;

// The user's command, with our standard streams. Under sudo it runs as the invoking user, unless `as_root`.
class Launcher {
 public:
  // Forks a child that waits for start(), and that exits if that never comes.
  Launcher(const Launch& launch, bool as_root);
  ~Launcher();

  uint32_t pid() const { return pid_; }
  // Throws if the command cannot be run.
  void start();
  // Keeps the command's daemons our descendants, which is how they are found and, under Yama, may be read.
  void adopt_orphans();
  // Does for those that have ended what init would have done.
  void reap_orphans() const;
  // Readable once the command has ended.
  int exit_fd() const { return exit_fd_.get(); }
  // For Ctrl-Z, also stops this process along with the command.
  void forward(const StopSignals::Received& signal) const;
  // Forwards signals until the command ends. Gives its exit status, or 128 + N after signal N.
  int wait(StopSignals& signals);
  // How it ended, if it has, and what asked it to. Safe from any thread, except during wait().
  Outcome outcome(const StopSignals& signals) const;

 private:
  std::string program_;
  pid_t pid_ = 0;
  bool started_ = false;
  siginfo_t end_{};  // Once wait() has taken it from the kernel.
  bool adopts_orphans_ = false;
  UniqueFd channel_;  // To the child: leave to exec. From it: why that failed.
  UniqueFd exit_fd_;
};

// Readable once the process has ended. Throws if there is none.
UniqueFd open_process(uint32_t pid);

}  // namespace hotline
