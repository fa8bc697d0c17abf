#include "jvm/rewrite/probes.h"

#include <algorithm>

namespace hotline::jvm {

void Probes::look_up(uint16_t helper) {
  const uint32_t id = options_.method_id;
  (id <= INT16_MAX ? code_.push(id) : code_.op(kLdcW, constants_.integer(id))).op(kInvokestatic, helper);
}

uint32_t Probes::find_counters() {
  const bool has_slots = options_.first_slot != kNone;
  const Label found = code_.new_label();
  if (has_slots) {
    code_.push(options_.first_slot % kSegmentSize);
    code_.op(kInvokestatic, support_.segment(options_.first_slot / kSegmentSize));
    code_.op(kDup).branch(kIfnonnull, found).op(kPop2);
  }
  code_.push(0);
  look_up(support_.look_up);
  code_.bind(found).local(kAstore, local(kCountersLocal)).local(kIstore, local(kBaseLocal));
  added_locals_ = plan_.sites > 1 ? kSiteLocal + 1 : kBaseLocal + 1;
  if (plan_.sites > 1) note_site(0);
  return has_slots ? code_.offset_of(found) : kNone;
}

template <typename Amount>
void Probes::add(uint32_t counter, Amount amount) {
  if (plan_.moves_threads) {
    look_up(support_.look_up_afresh);
    code_.push(counter);
  } else {
    code_.local(kAload, local(kCountersLocal)).local(kIload, local(kBaseLocal));
    if (counter != 0)
      (counter == kNone ? code_.local(kIload, local(kSiteLocal)) : code_.push(counter)).op(kIadd);
  }
  code_.op(kDup2).op(kLaload);
  amount();
  code_.op(kLadd).op(kLastore);
}

void Probes::count(const Edge& edge) {
  if (edge.counter == kNone || (edge.kind == EdgeKind::entry && plan_.derives_entry())) return;
  const uint32_t index = plan_.loop_of(edge.from);
  if (choice_ != kNone) {
    code_.add_one(local(kChoiceLocal));
  } else if (index == kNone || index != plan_.loop_of(edge.to)) {
    add(edge.counter, [&] { code_.op(kLconst1); });
  } else {
    const Loop& loop = plan_.loops[index];
    const uint32_t slot = loop_local(loop, edge.counter);
    loop.bounded ? code_.add_one(slot)
                 : code_.local(kLload, slot).op(kLconst1).op(kLadd).local(kLstore, slot);
  }
}

void Probes::note_site(uint32_t site) {
  if (noted_site_ != kNone && site == noted_site_ + 1) {
    code_.add_one(local(kSiteLocal));
  } else if (site != noted_site_) {
    code_.push(plan_.edge_counters + site).local(kIstore, local(kSiteLocal));
  }
  noted_site_ = site;
}

void Probes::count_site() {
  add(plan_.sites > 1 ? kNone : plan_.edge_counters, [&] { code_.op(kLconst1); });
}

uint32_t Probes::loop_local(const Loop& loop, uint32_t counter) const {
  const uint32_t position = std::ranges::find(loop.counters, counter) - loop.counters.begin();
  return local(kFirstLoopLocal) + position * (loop.bounded ? 1 : 2);
}

void Probes::enter(const Loop& loop) {
  for (const uint32_t counter : loop.counters)
    code_.op(loop.bounded ? kIconst0 : kLconst0)
        .local(loop.bounded ? kIstore : kLstore, loop_local(loop, counter));
  added_locals_ =
      std::max<uint32_t>(added_locals_, kFirstLoopLocal + loop.counters.size() * (loop.bounded ? 1 : 2));
}

void Probes::leave(const Loop& loop) {
  for (const uint32_t counter : loop.counters) {
    add(counter, [&] {
      code_.local(loop.bounded ? kIload : kLload, loop_local(loop, counter));
      if (loop.bounded) code_.op(kI2l).op(kLdc2W, constants_.long_integer(UINT32_MAX)).op(kLand);
    });
  }
}

void Probes::open_choice(uint32_t head) {
  code_.push(0).local(kIstore, local(kChoiceLocal));
  added_locals_ = std::max<uint32_t>(added_locals_, kChoiceLocal + 1);
  choice_ = head;
}

void Probes::close_choice() {
  add(plan_.edges_from(choice_).front().counter, [&] { code_.local(kIload, local(kChoiceLocal)).op(kI2l); });
  choice_ = kNone;
}

}  // namespace hotline::jvm
