#pragma once

#include <span>
#include <vector>

#include "profile/profile.h"

namespace hotline {

// A line of a report. Row 0 takes the samples that no other row claims.
using RowId = uint32_t;

struct Cost {
  int64_t self = 0;
  int64_t total = 0;    // Counts a sample once, however often the row recurs in its stack.
  int64_t waiting = 0;  // The part of `total` that was off the CPU.

  bool any() const { return self != 0 || total != 0; }
  // What a callee's cost adds to its caller's.
  Cost as_callee() const { return {.total = total, .waiting = waiting}; }
  Cost& operator+=(const Cost& other) {
    self += other.self;
    total += other.total;
    waiting += other.waiting;
    return *this;
  }
};

inline Cost cost_of(const Sample& sample) {
  return {sample.weight, sample.weight, sample.state == ThreadState::waiting ? sample.weight : 0};
}

// The rows that each location of a profile counts towards, innermost first.
class LocationRows {
 public:
  void add(RowId row) { rows_.push_back(row); }
  // Call after the rows of each location, in the order of their ids, from 0.
  void end_location() { starts_.push_back(rows_.size()); }

  std::span<const RowId> operator[](LocationId id) const {
    return {rows_.data() + starts_[index_of(id)], rows_.data() + starts_[index_of(id) + 1]};
  }

 private:
  std::vector<size_t> starts_{0};
  std::vector<RowId> rows_;
};

// The cost of each stack. Its total includes the stacks that it calls.
std::vector<Cost> stack_costs(const Profile& profile);

// The cost of each row. A sample is the `self` of the innermost row in its stack.
std::vector<Cost> tally(const Profile& profile, const LocationRows& rows, size_t row_count);

// The same for only some samples, given the sum of cost_of() for each stack.
std::vector<Cost> tally(const Profile& profile, std::vector<Cost> stacks, const LocationRows& rows,
                        size_t row_count);

// Calls `enter` for each stack with a cost, after its caller, and `leave` after all that it calls.
template <typename Enter, typename Leave>
void walk_stacks(const Profile& profile, const std::vector<Cost>& costs, Enter enter, Leave leave) {
  struct Links {
    StackId first_callee{};
    StackId next{};
  };
  std::vector<Links> links(costs.size());
  for (uint32_t id = profile.stacks.size() - 1; id > 0; --id) {
    if (!costs[id].any() && links[id].first_callee == StackId::none) continue;
    links[id].next = std::exchange(links[index_of(profile[StackId{id}].caller)].first_callee, StackId{id});
  }
  for (StackId current{};;) {
    StackId& unvisited = links[index_of(current)].first_callee;
    if (unvisited != StackId::none) {
      current = unvisited;
      unvisited = links[index_of(current)].next;
      enter(current);
    } else if (current == StackId::none) {
      return;
    } else {
      leave(current);
      current = profile[current].caller;
    }
  }
}

}  // namespace hotline
