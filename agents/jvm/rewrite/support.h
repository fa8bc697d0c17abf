#pragma once

#include "java/class_file.h"
#include "jvm/rewrite/assembler.h"

// What rewritten methods call. Each begins by finding its counters, among those of the current thread:
//
//   long[] counters = segment3();  int base = 1234;
//   if (counters == null) { counters = lookUp(ID);  base = 0; }
//
// A segment holds the counters of thousands of methods, and is a field of the Thread. So the JIT loads and
// tests it once for all that it inlines, and a count is one instruction, in any thread.
//
// Virtual threads have none, nor have those that find our share of the heap used up. They get an array for
// each method that they run, in pages:  lookUp(id) = thread.counters[id / 64][id % 64].  The test is in the
// method itself, so that each has its own branch profile, and the JIT leaves out a way that was never taken.
//
// All this lives in java.lang.Object, the one class that every class loader knows already. Any other
// name would make the JVM call the program's loaders, and so change what is being counted.

namespace hotline::jvm {

inline constexpr std::string_view kObjectClass = "java/lang/Object";
inline constexpr std::string_view kThreadClass = "java/lang/Thread";

struct AddedMember {
  const char* name;
  const char* descriptor;
};

// Public and synthetic, as none of the two classes' own members are.
inline constexpr uint16_t kAddedFlags = 0x1001;
// Null until the first Thread is constructed. Before that there is one thread, and it is null too.
inline constexpr AddedMember kFirstThread{"hotline$firstThread", "Ljava/lang/Object;"};
// Native: makes the array that lookUp() did not find. Under this name the JVM finds a function for it, which
// the agent swaps for its own. RegisterNatives would print a warning on the program's standard output.
inline constexpr AddedMember kAllocate{"getClass", "(Ljava/lang/Object;I)[J"};
// Of Thread: its arrays, in pages of 2^kPageBits methods.
inline constexpr AddedMember kThreadCounters{"hotline$counters", "[[[J"};
inline constexpr int kPageBits = 6;
inline constexpr int kPageSize = 1 << kPageBits;

// Slots number the counters of all segments in a row. Methods beyond the last have only pages.
inline constexpr uint32_t kSegmentSize = 1 << 15;
inline constexpr uint32_t kSegmentCount = 64;
// Of its field in Thread, and of the method in Object that reads it.
inline std::string segment_name(uint32_t segment) { return "hotline$segment" + std::to_string(segment); }

inline constexpr uint32_t kMostCounters = INT16_MAX;
// The look-up is longer than this, so that only the optimising compiler inlines it, and only where hot.
inline constexpr int kMostBytesInlinedAnywhere = 65;

// The constants that a class's rewritten methods share.
class Support {
 public:
  explicit Support(AddedConstants& constants);
  uint16_t segment(uint32_t number) const;

  uint16_t first_thread, look_up, look_up_afresh, note_first_thread;
  uint16_t long_array, throwable, stack_map_table;

 private:
  AddedConstants& constants_;
  mutable uint16_t segments_[kSegmentCount] = {};
};

struct AddedMembers {
  std::vector<Output> fields;
  std::vector<Output> methods;
};

// Empty but for Object and Thread.
AddedMembers members_to_add(std::string_view class_name, AddedConstants& constants);

}  // namespace hotline::jvm
