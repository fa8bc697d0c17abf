#pragma once

#include <csignal>
#include <optional>

#include "base/unique_fd.h"
#include "unwind/runtime.h"

namespace hotline {

// `arguments` with our own environment.
Launch make_launch(std::vector<std::string> arguments);

// Turns Ctrl-C and its like into something to wait for. Make it after any Launcher and before any thread.
class StopSignals {
 public:
  struct Received {
    int number = 0;
    bool from_terminal = false;  // Then the command has had it too.
  };

  StopSignals();
  int fd() const { return fd_.get(); }
  std::optional<Received> take();

 private:
  UniqueFd fd_;
};

// The user's command, with our standard streams. Under sudo it runs as the invoking user, unless `as_root`.
class Launcher {
 public:
  // Forks a child that waits for start(), and that exits if that never comes.
  Launcher(const Launch& launch, bool as_root);
  ~Launcher();

  uint32_t pid() const { return pid_; }
  // Throws if the command cannot be run.
  void start();
  // Readable once the command has ended.
  int exit_fd() const { return exit_fd_.get(); }
  // For Ctrl-Z, also stops this process along with the command.
  void forward(const StopSignals::Received& signal) const;
  // Forwards signals until the command ends. Gives its exit status, or 128 + N after signal N.
  int wait(StopSignals& signals);

 private:
  std::string program_;
  pid_t pid_ = 0;
  bool started_ = false;
  UniqueFd channel_;  // To the child: leave to exec. From it: why that failed.
  UniqueFd exit_fd_;
};

// Readable once the process has ended. Throws if there is none.
UniqueFd open_process(uint32_t pid);

}  // namespace hotline
