#pragma once

#include "java/class_file.h"
#include "jvm/rewrite/assembler.h"

// What rewritten methods call. Each thread has a long[] of counters for each method that it has run:
//
//   long[] counters = self() == owner ? (long[]) ownersCounters[ID] : atSeat(ID) or else lookUp(ID);
//
// The owner is the main thread. Its arrays exist before their class does and the fields are @Stable, so
// the JIT turns each counter into a constant address, and tests the thread once for all that it inlines.
//
// Any other thread keeps its arrays in pages that hang from its Thread, which lookUp() reads. Up to 63
// platform threads at a time also have a seat: their place in each method's row, which is a constant too.
//
//   atSeat(id) = rows[id / 64][id % 64][thread.seat]      lookUp(id) = thread.counters[id / 64][id % 64]
//
// Both tests are in the method itself, so that each method has its own branch profile, and the JIT leaves
// out the ways that it has not taken.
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
inline constexpr AddedMember kOwner{"hotline$owner", "Ljava/lang/Object;"};
// Native: makes the array that lookUp() did not find. Under this name the JVM finds a function for it, which
// the agent swaps for its own. RegisterNatives would print a warning on the program's standard output.
inline constexpr AddedMember kAllocate{"getClass", "(Ljava/lang/Thread;I)[J"};
// Of Thread: its arrays, in pages of 2^kPageBits methods.
inline constexpr AddedMember kThreadCounters{"hotline$counters", "[[[J"};
inline constexpr int kPageBits = 6;
inline constexpr int kPageSize = 1 << kPageBits;
// Of Thread. Every row is null at kNoSeat.
inline constexpr AddedMember kThreadSeat{"hotline$seat", "I"};
inline constexpr int kNoSeat = 0;
inline constexpr int kSeatCount = 64;
// Pages of rows, each a long[kSeatCount][]. @Stable reaches as deep as the declared type, and must stop
// there.
inline constexpr AddedMember kRows{"hotline$rows", "[[Ljava/lang/Object;"};

// The owner's arrays, by id. The first table is small, since the JVM cannot collect garbage while it starts.
// Methods beyond the last go through lookUp() in the main thread too.
struct OwnersTable {
  AddedMember field;
  uint32_t first_id;
  uint32_t end_id;
};
inline constexpr OwnersTable kOwnersTables[] = {
    {{"hotline$ownersCounters", "[Ljava/lang/Object;"}, 0, 1 << 15},
    {{"hotline$ownersLaterCounters", "[Ljava/lang/Object;"}, 1 << 15, 1 << 18}};
inline constexpr uint32_t kOwnersCapacity = kOwnersTables[1].end_id;
constexpr size_t owners_table_of(uint32_t id) { return id < kOwnersTables[0].end_id ? 0 : 1; }

inline constexpr uint32_t kMostCounters = INT16_MAX;
// The look-ups are longer than this, so that only the optimising compiler inlines them, and only where hot.
inline constexpr int kMostBytesInlinedAnywhere = 81;

// The constants that a class's rewritten methods share.
struct Support {
  explicit Support(AddedConstants& constants);

  uint16_t owner, owners_tables[2], self, at_seat, look_up, look_up_afresh, adopt_owner;
  uint16_t long_array, throwable, stack_map_table;
};

struct AddedMembers {
  std::vector<Output> fields;
  std::vector<Output> methods;
};

// Empty but for Object and Thread.
AddedMembers members_to_add(std::string_view class_name, AddedConstants& constants);

}  // namespace hotline::jvm
