#pragma once

#include <string>
#include <vector>

#include "profile/same_functions.h"
#include "profile/tally.h"

namespace hotline {

// What --by takes. The keys up to `module` group frames; the others group whole samples.
enum class Key {
  function,
  line,
  opcode,
  handler,
  module,
  own,
  activity,
  wait,
  process,
  thread,
  task,
  klass,
  lock
};

// These need an Attribution, and their shares are of the time that was not idle.
inline bool sets_idle_aside(Key key) { return (key >= Key::own && key <= Key::wait) || key == Key::lock; }

// The names of the keys up to `last`.
std::vector<std::string> key_names(Key last = Key::task);
Key key_named(std::string_view name);
std::string name_of(Key key);

struct Row {
  std::string name;
  StringId file{};
  uint32_t line = 0;
  FunctionId function{};  // For Key::function, line and own: see same_functions().
  Cost cost;
  uint64_t calls = 0;  // In an exact count.
  // For Key::own: its heaviest callee outside own code, that callee's part of `self`, and its main state.
  int64_t via_self = 0;
  FunctionId via{};
  WaitKind wait{};
  bool is_idle = false;
  // For Key::own, in bytes: the class that it allocates most of, and how much.
  StringId klass{};
  int64_t klass_self = 0;
  uint32_t requests = 0;  // For Key::task: how many requests or Erlang processes were sampled, if the profile
                          // tells them apart.
};

// By the id of each of same_functions().
std::vector<uint64_t> calls_of_functions(const Profile& profile);

// The row of a frame under Key::opcode or Key::handler. Empty for C, stub and kernel frames, whose time
// belongs to the instruction that they work for. A built-in function's does not: the call is not what is
// slow.
std::string instruction_label(const Profile& profile, const Frame& frame, Key key);

// The rows of a key that groups frames, without costs. Only under those two keys can a frame lack one.
struct Grouping {
  std::vector<Row> rows;
  LocationRows locations;
};
Grouping group_frames(const Profile& profile, Key key);

// Drops the rows without a cost, and puts the others in the order of falling self.
void sort_rows(const Profile& profile, std::vector<Row>& rows);

// Every row that has a cost, by falling self. For any key but those that sets_idle_aside().
std::vector<Row> aggregate(const Profile& profile, Key key);

// The rows of Key::function that a user means by `name`: those of that name, or else those of that name
// but for their scope and parameters, or else those that hold it. Throws if there is none.
std::vector<Row> functions_called(const Profile& profile, const std::string& name);

}  // namespace hotline
