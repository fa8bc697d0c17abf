#pragma once

#include <map>
#include <string>

#include "base/address.h"

namespace hotline::count {

// By the path of a mapped file.
bool is_runtime(std::string_view path);
bool is_agent(std::string_view path);

// Finds the runtimes among a command's descendants, for users who have no perf events. Tracing would be
// exact, but would change the program.
//
// The preloaded library leaves a link for each runtime that it finds itself in, and for each program that is
// started without it. What that program starts in turn is looked for in /proc, and may live between two
// polls.
class RuntimePoller {
 public:
  struct Seen {
    std::string path;
    bool has_agent = false;
  };

  // `command` has yet to exec.
  RuntimePoller(uint32_t command, std::string results_folder);

  void poll();
  // The last poll, which passes over no process.
  void finish();
  // By the id that each process knows itself by.
  const std::map<uint32_t, Seen>& seen() const { return seen_; }

 private:
  struct Member {
    std::pair<std::string, Address> program;  // Its name and stack, which an exec changes.
    uint32_t polls = 0;                       // Since then.
    bool has_agent = false;
  };

  bool is_marked(uint32_t pid) const;
  void find_new_members();
  // False once it has ended.
  bool look_at(uint32_t pid, Member& member);

  std::string results_folder_;
  uint64_t mark_;
  std::map<uint32_t, Member> family_;
  uint32_t next_in_turn_ = 0;
  uint32_t newest_pid_;
  uint32_t settled_pid_;  // No process up to it can still appear.
  std::map<uint32_t, Seen> seen_;
};

}  // namespace hotline::count
