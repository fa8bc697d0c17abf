#pragma once

#include "jvm/rewrite/plan.h"
#include "jvm/rewrite/support.h"

namespace hotline::jvm {

struct EmitOptions {
  uint32_t method_id = 0;
  uint32_t first_slot = kNone;
  bool constructs_thread = false;
  bool with_places = false;
};

// The locals after the method's own.
enum AddedLocal : uint32_t {
  kCountersLocal,
  kBaseLocal,
  kSiteLocal,
  kFirstLoopLocal,
  kChoiceLocal = kFirstLoopLocal
};

// The instructions that count. The emitter says where they go.
class Probes {
 public:
  Probes(const Plan& plan, const EmitOptions& options, const Support& support, AddedConstants& constants,
         Assembler& code)
      : plan_(plan), options_(options), support_(support), constants_(constants), code_(code) {}

  // Gives the offset at which its two ways join, or kNone if it has one.
  uint32_t find_counters();
  // Nothing, unless the edge has a counter.
  void count(const Edge& edge);

  void note_site(uint32_t site);
  // Where a branch arrives.
  void forget_site() { noted_site_ = kNone; }
  // The one that was noted last.
  void count_site();

  void enter(const Loop& loop);
  void leave(const Loop& loop);

  void open_choice(uint32_t head);
  void close_choice();
  // The head of the open one, or kNone.
  uint32_t choice() const { return choice_; }

  uint32_t added_locals() const { return added_locals_; }

 private:
  uint32_t local(AddedLocal which) const { return plan_.code.max_locals + which; }
  uint32_t loop_local(const Loop& loop, uint32_t counter) const;
  void look_up(uint16_t helper);
  // counters[base + counter] += amount, which pushes its value. kNone stands for the site last noted.
  template <typename Amount>
  void add(uint32_t counter, Amount amount);

  const Plan& plan_;
  const EmitOptions& options_;
  const Support& support_;
  AddedConstants& constants_;
  Assembler& code_;
  uint32_t added_locals_ = 0;
  uint32_t noted_site_ = kNone;
  uint32_t choice_ = kNone;
};

}  // namespace hotline::jvm
