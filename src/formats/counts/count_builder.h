#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "formats/counts/wire.h"
#include "profile/builder.h"

namespace hotline::count {

// How a process with an agent in it ended.
struct CountedProcess {
  uint32_t pid = 0;
  bool is_fork = false;
  bool in_script = false;  // A PHP or Python that has not come to the end of its script.
  std::optional<uint32_t> exit_status;
};

// Makes a profile of counts: a sample for each thread and instruction, with a stack of one frame.
class CountBuilder {
 public:
  // A function as one process compiled it.
  struct Counted {
    SiteFunction site;
    FunctionId id{};
  };

  // Functions that `selects` refuses are dropped.
  explicit CountBuilder(std::function<bool(const std::string& name)> selects = {});

  ProcessId process(uint32_t pid, std::string_view name, std::string_view program);
  ThreadId thread(ProcessId process, uint32_t tid, std::string_view name);
  // Throws unless there is a count for each instruction.
  void add(Counted& function, ThreadId thread, uint64_t calls, std::span<const uint64_t> counts);
  void leave_out(const std::string& reason, const std::string& name, Absence absence);
  void setting(std::string name, std::string value) { settings_.emplace(std::move(name), std::move(value)); }
  void note(std::string text) { builder_.note(std::move(text)); }

  int64_t instructions() const { return instructions_; }
  size_t methods() const { return functions_.size() - 1; }
  Profile finish();

 private:
  struct Totals {
    uint64_t calls = 0;
    std::vector<StackId> stacks;  // For the instructions that have run so far.
  };

  StackId stack_at(const Counted& function, size_t place);

  std::function<bool(const std::string&)> selects_;
  ProfileBuilder builder_;
  int64_t instructions_ = 0;
  std::vector<Totals> functions_{1};  // By id.
  std::map<std::string, std::set<std::string>> uncounted_;
  std::set<std::pair<std::string, std::string>> accidents_;
  std::set<std::pair<std::string, std::string>> settings_;
};

}  // namespace hotline::count
