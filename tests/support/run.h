#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/unique_fd.h"

namespace hotline::testing {

using Arguments = std::vector<std::string>;

struct RunOptions {
  std::string directory;
  std::map<std::string, std::string> environment;  // On top of ours.
  std::string input;
  bool ordinary_user = false;  // If we are root, become nobody. Give it only files in a Scratch.
  bool own_session = false;    // And so a scheduling group that no other test shares.
  int cpu = -1;
  std::function<void()> before_exec;  // Runs in the child.
};

struct Result {
  int status = 0;  // 128 + N after signal N.
  std::string out;
  std::string err;
};

// A program in a process group of its own, which is killed if the test leaves it running.
class Child {
 public:
  explicit Child(const Arguments& command, const RunOptions& options = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  int pid() const { return pid_; }
  std::string pid_text() const { return std::to_string(pid_); }
  std::string out() const;
  std::string err() const;
  // Waits for `text` on either stream; throws if it does not come.
  void wait_for(const std::string& text) const;
  void signal(int number) const;
  Result finish();

 private:
  int pid_ = 0;
  bool finished_ = false;
  UniqueFd out_;
  UniqueFd err_;
};

Result run(const Arguments& command, const RunOptions& options = {});

// The built program with `arguments`. An ordinary user can run it wherever the checkout is.
Arguments hotline_command(Arguments arguments);
Result run_hotline(Arguments arguments, const RunOptions& options = {});

bool is_root();
// Polls `condition`; false if it is not met within a minute.
bool eventually(const std::function<bool()>& condition);
// Waits likewise until a process has used that much more CPU time.
bool let_run(int pid, Nanoseconds time);

}  // namespace hotline::testing
