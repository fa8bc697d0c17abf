#pragma once

#include <map>
#include <string>

#include "base/address.h"

namespace hotline::count {

// By the path of a mapped file.
bool is_runtime(std::string_view path);
bool is_agent(std::string_view path);

// Looks in /proc for the PHPs and JVMs among a command's descendants, for users who have no perf events.
// Tracing would be exact, but would change the program. This misses one that lives between two polls, or
// whose parent is gone by the first.
class RuntimePoller {
 public:
  struct Seen {
    std::string path;
    bool has_agent = false;
  };

  explicit RuntimePoller(uint32_t command);

  void poll();
  // By the id that each process knows itself by.
  const std::map<uint32_t, Seen>& seen() const { return seen_; }

 private:
  struct Member {
    std::pair<std::string, Address> program;  // Its name and stack, which an exec changes.
    uint32_t polls = 0;                       // Since then.
    bool has_agent = false;
  };

  void find_new_members();
  // False once it has ended.
  bool look_at(uint32_t pid, Member& member);

  std::map<uint32_t, Member> family_;
  uint32_t next_in_turn_ = 0;
  uint32_t newest_pid_;
  uint32_t settled_pid_;  // No process up to it can still appear.
  std::map<uint32_t, Seen> seen_;
};

}  // namespace hotline::count
