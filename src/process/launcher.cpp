#include "process/launcher.h"

#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <climits>

#include "base/error.h"
#include "base/user.h"
#include "process/procfs.h"
#include "profile/profile.h"

namespace hotline {
namespace {

struct Account {
  User user;
  const passwd* entry;  // Null if it has none.
  std::vector<gid_t> groups;
};

// Before the fork, so that nothing that the look-up does is recorded.
std::optional<Account> account_of(const std::optional<User>& user) {
  if (!user) return std::nullopt;
  Account account{*user, getpwuid(user->uid)};
  if (account.entry == nullptr) return account;
  int count = NGROUPS_MAX;
  account.groups.resize(count);
  getgrouplist(account.entry->pw_name, user->gid, account.groups.data(), &count);
  account.groups.resize(std::min(count, NGROUPS_MAX));
  return account;
}

bool become_user(const Account& account) {
  if (account.entry != nullptr) {
    setenv("HOME", account.entry->pw_dir, 1);
    setenv("USER", account.entry->pw_name, 1);
    setenv("LOGNAME", account.entry->pw_name, 1);
  }
  return setgroups(account.groups.size(), account.groups.data()) == 0 && setgid(account.user.gid) == 0 &&
         setuid(account.user.uid) == 0;
}

[[noreturn]] void run_child(const Launch& launch, const std::optional<Account>& user, int channel) {
  std::vector<char*> argv(launch.arguments.size() + 1);
  for (size_t i = 0; i < launch.arguments.size(); ++i)
    argv[i] = const_cast<char*>(launch.arguments[i].c_str());
  // Changed in place, so that the command finds the rest in its original order.
  for (const auto& [name, value] : make_launch({}).environment) {
    if (!launch.environment.contains(name)) unsetenv(name.c_str());
  }
  for (const auto& [name, value] : launch.environment) setenv(name.c_str(), value.c_str(), 1);

  char leave = 0;
  if (TEMP_FAILURE_RETRY(read(channel, &leave, 1)) != 1) _exit(EXIT_FAILURE);
  if (!user || become_user(*user)) execvp(argv[0], argv.data());
  const int cause = errno;
  send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
  _exit(EXIT_FAILURE);
}

}  // namespace

UniqueFd open_process(uint32_t pid) {
  UniqueFd fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!fd && errno == ESRCH) fail("there is no process {}; find its id with ps", pid);
  if (!fd) fail_errno("cannot watch process {}", pid);
  return fd;
}

Launcher::Launcher(const Launch& launch, bool as_root) : program_(launch.arguments.at(0)) {
  const std::optional<Account> account = account_of(as_root ? std::nullopt : sudo_user());
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) fail_errno("cannot start {}", program_);
  channel_ = UniqueFd(ends[0]);
  const UniqueFd childs_end(ends[1]);
  pid_ = fork();
  if (pid_ < 0) fail_errno("cannot start {}", program_);
  if (pid_ == 0) {
    channel_ = {};
    run_child(launch, account, childs_end.get());
  }
  exit_fd_ = open_process(pid_);
}

Launcher::~Launcher() {
  channel_ = {};
  if (!started_) waitpid(pid_, nullptr, 0);
}

void Launcher::start() {
  int cause = 0;
  send(channel_.get(), "", 1, MSG_NOSIGNAL);
  // A successful exec closes the child's end.
  started_ = TEMP_FAILURE_RETRY(read(channel_.get(), &cause, sizeof cause)) != sizeof cause;
  if (started_) return;
  fail("cannot run {}: {}; {}", program_, std::generic_category().message(cause),
       cause == ENOENT ? "check its name and PATH" : "check that it is a program that you may run");
}

void Launcher::forward(const StopSignals::Received& signal) const {
  if (!signal.from_terminal) kill(pid_, signal.number);
  if (signal.number != SIGTSTP) return;
  // We stop only once the command has. If it is traced, it needs us awake to get its signal and handle it.
  constexpr int kChecks = 100;
  constexpr int kChecksForJobStop = 3;  // A stop for a sample is over before the next check.
  for (int check = 0, stopped = 0; check < kChecks; ++check) {
    usleep(5000);
    const auto stat = ThreadStat::read(pid_);
    stopped = stat && (stat->state == 'T' || stat->state == 't') ? stopped + 1 : 0;
    if (stopped == kChecksForJobStop) return void(raise(SIGSTOP));
  }
}

void Launcher::adopt_orphans() { adopts_orphans_ = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0; }

void Launcher::reap_orphans() const {
  constexpr int kFlags = WEXITED | WNOHANG | __WNOTHREAD;
  for (siginfo_t info{}; adopts_orphans_; info = {}) {
    // A stop for a sample shows here too, and is the tracer's to see.
    if (waitid(P_ALL, 0, &info, kFlags | WNOWAIT) != 0 || info.si_pid == 0 || info.si_pid == pid_ ||
        info.si_code == CLD_TRAPPED) {
      return;
    }
    waitid(P_PID, info.si_pid, &info, kFlags);
  }
}

int Launcher::wait(StopSignals& signals) {
  for (pollfd waits[] = {{exit_fd(), POLLIN}, {signals.fd(), POLLIN}}; waits[0].revents == 0;) {
    constexpr int kReapingMilliseconds = 10;
    poll(waits, std::size(waits), adopts_orphans_ ? kReapingMilliseconds : -1);
    reap_orphans();
    if (const auto signal = signals.take()) forward(*signal);
  }
  TEMP_FAILURE_RETRY(waitid(P_PID, pid_, &end_, WEXITED));
  return end_.si_code == CLD_EXITED ? end_.si_status : 128 + end_.si_status;
}

Outcome Launcher::outcome(const StopSignals& signals) const {
  siginfo_t end = end_;
  if (end.si_pid == 0) waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT);
  Outcome outcome;
  // A tracer's thread is told of stops too.
  if (end.si_code == CLD_EXITED || end.si_code == CLD_KILLED || end.si_code == CLD_DUMPED) {
    outcome.end = end.si_code == CLD_EXITED ? Outcome::End::exited : Outcome::End::signalled;
    outcome.code = end.si_status;
  }
  // It may have wound down in good order, with its work half done.
  if (const int number = signals.asked_to_end_by())
    outcome.settings.push_back({"what stopped the run from outside", fmt::format("signal {}", number)});
  return outcome;
}

}  // namespace hotline
