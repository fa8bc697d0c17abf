#include "process/stop_signals.h"

#include <sys/signalfd.h>

namespace hotline {
namespace {

bool saw_ctrl_c = false;

}  // namespace

StopSignals::StopSignals() {
  sigset_t signals{};
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGUSR1, SIGUSR2}) {
    // Under nohup, a hang-up is not meant for us.
    struct sigaction inherited {};
    sigaction(number, nullptr, &inherited);
    if (number != SIGHUP || inherited.sa_handler != SIG_IGN) sigaddset(&signals, number);
  }
  fd_ = UniqueFd(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
  sigaddset(&signals, SIGCHLD);  // For the tracer, who waits for it.
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  // A full disk or a closed pipe is an error to explain, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

std::optional<StopSignals::Received> StopSignals::take() {
  signalfd_siginfo info{};
  if (read(fd_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  saw_ctrl_c |= info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL;
  // The terminal signals the whole group, except that a hang-up goes to the session's leader alone.
  const bool is_ours_alone = info.ssi_signo == SIGHUP && getsid(0) == getpid();
  const Received received{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL && !is_ours_alone};
  if (received.asks_for_end()) asked_to_end_by_ = received.number;
  return received;
}

void pass_on_ctrl_c(int status) {
  if (!saw_ctrl_c || status != 128 + SIGINT) return;
  std::signal(SIGINT, SIG_DFL);
  sigset_t signals{};
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  raise(SIGINT);
}

}  // namespace hotline
