#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/locks.h"
#include "profile/tally.h"

namespace hotline {

// Which samples to keep. They must pass every field that is set, and any one entry of a list.
struct Filter {
  // Regular expressions, searched for in function names. A whole name always matches itself.
  std::vector<std::string> focus;   // Some frame matches.
  std::vector<std::string> ignore;  // No frame matches.
  std::vector<std::string> only;    // The innermost frame matches.
  // An id, or a whole name, or, if nothing has that name, a regular expression.
  std::vector<std::string> threads;
  std::vector<std::string> processes;
  std::vector<std::string> tasks;
  std::optional<double> from;  // Seconds since the start.
  std::optional<double> to;    // Not included.
  std::optional<ThreadState> state;
  bool locks = false;    // Only waits for locks.
  bool holders = false;  // Likewise, and each under its holder, to whom the other fields then apply.
  // What is own code, in place of the guess: directories, or regular expressions as above.
  std::vector<std::string> own;
  bool vm_frames = false;  // Keep an interpreter's own C frames, and an allocator's, in the stacks.
  bool of_sums = false;    // The samples are sums, which `from` and `to` have split already.
};

// What is left of a profile. Its tables may hold rows that no sample uses any more.
struct Selection {
  Profile profile;
  std::vector<std::string> files;  // Those that it was read from, if any.
  bool filtered = false;           // Whether any sample was dropped.
  int64_t whole_total = 0;         // The weight of all samples, before that.
  int64_t whole_running = 0;       // The part of it that was on a CPU.
  std::vector<Cost> dropped;       // What each stack lost; empty unless `filtered`.
  std::optional<double> from;      // The filter's.
  std::optional<double> to;
  Sightings sightings;  // They are not among the samples.
  bool is_by_holders = false;
  std::vector<std::string> own_patterns;
  std::vector<char> own_functions;  // Those that `own_patterns` match.
  // A sentence for each pattern that matches nothing.
  std::vector<std::string> unmatched;
  std::vector<std::string> unmatched_own;
  // After select_with_memory(): the same of `alloc` and of `live`, if the profile had any.
  std::vector<Selection> memory;
};

// Throws a UsageError for a bad pattern, and an Error for a filter that the profile has no data for.
Selection select_samples(Profile unfiltered, const Filter& filter);

}  // namespace hotline
