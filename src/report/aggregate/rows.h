#pragma once

#include <string>
#include <vector>

#include "profile/same_functions.h"
#include "profile/tally.h"

namespace hotline {

// What --by takes. The keys up to `module` group frames; the others group whole samples.
enum class Key { function, line, opcode, handler, module, process, thread, task };

// The names of the keys up to `last`.
std::vector<std::string> key_names(Key last = Key::task);
Key key_named(std::string_view name);
std::string name_of(Key key);

struct Row {
  std::string name;
  StringId file{};
  uint32_t line = 0;
  FunctionId function{};  // For Key::function and Key::line: see same_functions().
  Cost cost;
  uint64_t calls = 0;  // In an exact count.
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

// Every row that has a cost, by falling self.
std::vector<Row> aggregate(const Profile& profile, Key key);

// The rows of Key::function that a user means by `name`: those of that name, or else those of that name
// but for their scope and parameters, or else those that hold it. Throws if there is none.
std::vector<Row> functions_called(const Profile& profile, const std::string& name);

}  // namespace hotline
