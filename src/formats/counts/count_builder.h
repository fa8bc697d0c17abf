#pragma once

#include <map>
#include <set>
#include <span>

#include "profile/builder.h"

namespace hotline::count {

// Makes a profile of counts: a sample for each thread and instruction, with a stack of one frame.
class CountBuilder {
 public:
  // A function as one process compiled it.
  struct Counted {
    SiteFunction site;
    FunctionId id{};
    std::vector<StackId> stacks;  // For the instructions that have run so far.
  };

  CountBuilder();

  ProcessId process(uint32_t pid, std::string_view name, std::string_view program);
  ThreadId thread(ProcessId process, uint32_t tid, std::string_view name);
  // Throws unless there is a count for each instruction.
  void add(Counted& function, ThreadId thread, uint64_t calls, std::span<const uint64_t> counts);
  void leave_out(const std::string& reason, std::string name) { uncounted_[reason].insert(std::move(name)); }
  void note(std::string text) { builder_.note(std::move(text)); }

  int64_t instructions() const { return instructions_; }
  size_t methods() const { return calls_.size(); }
  Profile finish();

 private:
  StackId stack_at(const Counted& function, const SiteInstruction& instruction);

  ProfileBuilder builder_;
  int64_t instructions_ = 0;
  std::map<FunctionId, uint64_t> calls_;
  std::map<std::string, std::set<std::string>> uncounted_;
};

}  // namespace hotline::count
