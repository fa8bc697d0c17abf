#include "support/run.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "support/paths.h"
#include "support/racing.h"

namespace hotline::testing {
namespace {

constexpr uid_t kNobody = 65534;

UniqueFd memory_file() {
  UniqueFd fd(memfd_create("stream", MFD_CLOEXEC));
  fcntl(fd.get(), F_SETFL, O_APPEND);
  return fd;
}

std::string content_of(const UniqueFd& fd) {
  return read_file(fmt::format("/proc/self/fd/{}", fd.get()), size_t{1} << 30).value_or("");
}

[[noreturn]] void become(const Arguments& command, const RunOptions& options) {
  options.own_session ? setsid() : setpgid(0, 0);
  for (const int number : {SIGINT, SIGQUIT, SIGPIPE, SIGHUP}) std::signal(number, SIG_DFL);
  for (const char* name : {"SUDO_UID", "SUDO_GID", "DEBUGINFOD_URLS"}) unsetenv(name);
  // Opened before we give up root, who alone may be able to reach the checkout.
  const int built = command[0] == build_path("hotline") ? open(command[0].c_str(), O_PATH | O_CLOEXEC) : -1;
  if (!options.directory.empty() && chdir(options.directory.c_str()) != 0) _exit(126);
  if (options.cpu >= 0) {
    cpu_set_t cpus{};
    CPU_SET(options.cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
  }
  if (options.ordinary_user && is_root()) {
    if (setgroups(0, nullptr) != 0 || setgid(kNobody) != 0 || setuid(kNobody) != 0) _exit(126);
    setenv("HOME", options.directory.empty() ? "/nonexistent" : options.directory.c_str(), 1);
    setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1);
  }
  for (const auto& [name, value] : options.environment) setenv(name.c_str(), value.c_str(), 1);
  if (options.before_exec) options.before_exec();

  std::vector<char*> argv(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) argv[i] = const_cast<char*>(command[i].c_str());
  built >= 0 ? fexecve(built, argv.data(), environ) : execvp(argv[0], argv.data());
  perror(argv[0]);
  _exit(127);
}

}  // namespace

Child::Child(const Arguments& command, const RunOptions& options) : out_(memory_file()), err_(memory_file()) {
  const UniqueFd input = memory_file();
  write_all(input.get(), options.input, "a child's input");
  lseek(input.get(), 0, SEEK_SET);
  pid_ = fork();
  if (pid_ < 0) fail_errno("cannot fork");
  if (pid_ == 0) {
    dup2(input.get(), STDIN_FILENO);
    dup2(out_.get(), STDOUT_FILENO);
    dup2(err_.get(), STDERR_FILENO);
    become(command, options);
  }
  if (!options.own_session) setpgid(pid_, pid_);
}

Child::~Child() {
  if (finished_) return;
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::string Child::out() const { return content_of(out_); }
std::string Child::err() const { return content_of(err_); }

void Child::wait_for(const std::string& text) const {
  if (!eventually([&] { return (out() + err()).find(text) != std::string::npos; })) {
    fail("'{}' never came; the output is: {}{}", text, out(), err());
  }
}

void Child::signal(int number) const { kill(pid_, number); }

Result Child::finish() {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  finished_ = true;
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), out(), err()};
}

Result run(const Arguments& command, const RunOptions& options) { return Child(command, options).finish(); }

Arguments hotline_command(Arguments arguments) {
  const char* plain = std::getenv("HOTLINE_PLAIN_BUILD");  // From scripts/sanitize.sh.
  const bool must_be_quick =
      plain != nullptr && RacesAProcess::is_racing && !arguments.empty() && arguments[0] == "record";
  arguments.insert(arguments.begin(), must_be_quick ? plain : build_path("hotline"));
  return arguments;
}

Result run_hotline(Arguments arguments, const RunOptions& options) {
  return run(hotline_command(std::move(arguments)), options);
}

bool is_root() { return geteuid() == 0; }

bool eventually(const std::function<bool()>& condition) {
  for (const Nanoseconds deadline = clock_now() + 60 * kSecond; clock_now() < deadline; usleep(5000)) {
    if (condition()) return true;
  }
  return false;
}

bool let_run(int pid, Nanoseconds time) {
  clockid_t cpu_clock = 0;
  if (clock_getcpuclockid(pid, &cpu_clock) != 0) return false;
  const Nanoseconds end = clock_now(cpu_clock) + time;
  return eventually([&] { return clock_now(cpu_clock) > end; });
}

}  // namespace hotline::testing
