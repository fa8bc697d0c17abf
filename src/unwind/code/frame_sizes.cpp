#include "unwind/code/frame_sizes.h"

#include <absl/container/btree_map.h>

#include <algorithm>
#include <utility>

// One pass carries the size from the entry along fall-through and jumps. Code that only an
// exception leads to starts at an unknown size, which a return or a join then settles.

namespace hotline {
namespace {

// An unknown plus a constant.
struct SizeTerm {
  uint32_t unknown = 0;
  int64_t bytes = 0;
};

constexpr SizeTerm kEmptyFrame{.unknown = 0};
constexpr SizeTerm kNoSize{.unknown = 1};  // Stays unknown, whatever it is equated with.

// A union-find whose links carry a difference.
class SizeEquations {
 public:
  SizeTerm new_unknown() { return links_.emplace_back(SizeTerm{static_cast<uint32_t>(links_.size())}); }

  // False, and without effect, if that contradicts the earlier equations.
  bool equate(SizeTerm a, SizeTerm b) {
    a = solve(a);
    b = solve(b);
    if (a.unknown == kNoSize.unknown || b.unknown == kNoSize.unknown) return true;
    if (a.unknown == b.unknown) return a.bytes == b.bytes;
    if (a.unknown < b.unknown) std::swap(a, b);
    links_[a.unknown] = {b.unknown, b.bytes - a.bytes};
    return true;
  }

  SizeTerm solve(SizeTerm term) {
    while (links_[term.unknown].unknown != term.unknown) {
      SizeTerm& link = links_[term.unknown];
      link = {links_[link.unknown].unknown, link.bytes + links_[link.unknown].bytes};  // Halves the path.
      term = {link.unknown, term.bytes + link.bytes};
    }
    return term;
  }

 private:
  std::vector<SizeTerm> links_{kEmptyFrame, kNoSize};
};

class SizeSweep {
 public:
  struct Mark {
    size_t offset;
    SizeTerm size;
  };

  explicit SizeSweep(const FrameSizes::Routine& routine)
      : routine_(routine), marks_{{routine.entry, kEmptyFrame}} {
    for (offset_ = routine.entry; offset_ < routine.end;) {
      if (!labels_.empty() && labels_.begin()->first <= offset_) arrive_at_label();
      const MachineInstruction instruction = decode_instruction(
          routine.block.subspan(offset_, routine.end - offset_), Followed::frame_registers);
      offset_ += instruction.length;
      apply(instruction);
      if (!instruction.is_padding) just_called_ = instruction.flow == Flow::call;
    }
    assume_call_returned();
    settle_cases();
    for (Mark& mark : marks_) mark.size = equations_.solve(mark.size);
  }

  const std::vector<Mark>& marks() const { return marks_; }
  const FrameSizes::Prologue& prologue() const { return prologue_; }
  bool varies() const { return varies_; }

 private:
  using Flow = MachineInstruction::Flow;
  static constexpr int64_t kWord = sizeof(Address);

  struct Label {
    SizeTerm size;
    bool from_table = false;
  };

  SizeTerm size() const { return marks_.back().size; }
  void set_size(SizeTerm size) { marks_.push_back({offset_, size}); }
  void grow(int64_t bytes) { set_size({size().unknown, size().bytes + bytes}); }

  void expect(SizeTerm a, SizeTerm b) { varies_ |= !equations_.equate(a, b); }

  void apply(const MachineInstruction& instruction) {
    const size_t target = offset_ + instruction.distance.value_or(0);
    switch (instruction.flow) {
      case Flow::next:
        // A jump table, or a label that a VM is to continue at, as when Erlang's `receive` must wait.
        if (instruction.distance) add_label(latest_address_ = target);
        return apply_effect(instruction.effect);
      case Flow::call:
        if (instruction.distance && routine_.never_returns &&
            routine_.never_returns(routine_.block_start + target))
          break;
        assume_call_returned();
        around_call_.emplace(size(), equations_.new_unknown());
        return set_size(around_call_->second);
      case Flow::branch:
        return apply_jump(target);
      case Flow::jump:
        apply_jump(target);
        break;
      case Flow::register_jump:
      case Flow::memory_jump:
        apply_indirect_jump(instruction);
        break;
      case Flow::returns:
        expect(size(), kEmptyFrame);
        break;
      case Flow::stops:
        break;
    }
    end_run();
  }

  void apply_effect(const Effect& effect) {
    const RegisterSet written = effect.written();
    const std::optional<FrameSizes::Slot>& frame = prologue_.frame_pointer;
    if (effect.copies(kStackPointer, kStackPointer)) {
      grow(-effect.number);
    } else if (effect.kind == Effect::Kind::push || effect.kind == Effect::Kind::pop) {
      grow(effect.kind == Effect::Kind::push ? kWord : -kWord);
    } else if (effect.kind == Effect::Kind::leave) {
      set_size({.bytes = frame ? frame->size - kWord : 0});
    } else if (routine_.vm) {
      if (routine_.vm->has_frame_pointer && (written & set_of(kFramePointer)) != 0) set_size(kNoSize);
    } else if (frame && effect.copies(kFramePointer, kStackPointer)) {
      set_size({.bytes = frame->size - int64_t{effect.number}});
    } else if ((written & set_of(kStackPointer)) != 0) {
      varies_ = true;
      set_size(kNoSize);
    }
    if (!routine_.vm) note_prologue(effect);
  }

  void note_prologue(const Effect& effect) {
    const bool saves = effect.kind == Effect::Kind::push || effect.kind == Effect::Kind::store;
    const bool clears = effect.kind == Effect::Kind::forget && effect.written() == set_of(kFramePointer);
    has_saved_frame_pointer_ |= saves && effect.from == kFramePointer;
    if (!saves && !clears && !effect.copies(kStackPointer, kFramePointer)) return;
    const SizeTerm now = equations_.solve(size());
    if (now.unknown != kEmptyFrame.unknown) return;
    if (clears) {
      prologue_.starts_thread |= !has_saved_frame_pointer_;
      return;
    }
    const FrameSizes::Slot slot{saves ? effect.from : kFramePointer, static_cast<uint32_t>(offset_),
                                static_cast<int32_t>(now.bytes - effect.number)};
    const auto saved = std::ranges::find(prologue_.saved, slot.name, &FrameSizes::Slot::name);
    if (saved != prologue_.saved.end()) {
      // Pointing anywhere but at its saved self, it is an ordinary register.
      if (!saves && saved->size == slot.size && !prologue_.frame_pointer) prologue_.frame_pointer = slot;
    } else if (saves && (set_of(kCalleeSaved) & set_of(slot.name)) != 0) {
      prologue_.saved.push_back(slot);
    }
  }

  void apply_jump(size_t target) {
    if (is_ahead(target)) {
      add_label(target);
    } else if (target >= routine_.entry && target < offset_) {
      assume_call_returned();
      expect(size(), std::ranges::upper_bound(marks_, target, {}, &Mark::offset)[-1].size);
    } else if (routine_.vm && target < routine_.vm->functions_end) {
      equations_.equate(size(), kEmptyFrame);
    }
  }

  void apply_indirect_jump(const MachineInstruction& jump) {
    const bool is_indexed = jump.flow == Flow::memory_jump && jump.jump_register != Effect::kUnknown;
    if (!routine_.vm && !jump.distance) {
      switches_.push_back(size());
    } else if (routine_.vm && is_indexed && jump.jump_register != routine_.vm->tail_call_index) {
      add_table(latest_address_);
    } else {
      equations_.equate(size(), kEmptyFrame);
    }
  }

  // A compiler's jump tables are not read. What nothing else has settled is a case of a switch.
  void settle_cases() {
    for (const SizeTerm& each : switches_) {
      const SizeTerm size = equations_.solve(each);
      if (size.unknown != kEmptyFrame.unknown || size.bytes == 0) continue;
      for (const SizeTerm& run : runs_) equations_.equate(run, size);
      return;
    }
  }

  bool is_ahead(size_t offset) const { return offset >= offset_ && offset < routine_.end; }

  void add_label(size_t offset) {
    if (!is_ahead(offset)) return;
    assume_call_returned();
    const auto [label, is_new] = labels_.try_emplace(offset, Label{size()});
    if (label->second.from_table) {
      label->second = {size()};
    } else if (!is_new && !equations_.equate(label->second.size, size())) {
      varies_ = true;
      label->second.size = kNoSize;  // Code that only raises is shared by frames of any size.
    }
  }

  // A table's length is not known, so this may run on into the next; that one's jump puts it right.
  void add_table(size_t table) {
    assume_call_returned();
    for (; table_entries_read_ < routine_.end - routine_.entry; table += 8, ++table_entries_read_) {
      const Bytes entry = slice(routine_.block, table, 8);
      Address address = 0;
      std::copy(entry.begin(), entry.end(), reinterpret_cast<uint8_t*>(&address));
      const size_t offset = address - routine_.block_start;
      if (entry.empty() || offset >= routine_.end) return;
      if (!is_ahead(offset)) continue;
      Label& label = labels_.try_emplace(offset, Label{.from_table = true}).first->second;
      if (label.from_table) label.size = size();
    }
  }

  void arrive_at_label() {
    const auto after = labels_.upper_bound(offset_);
    const SizeTerm expected = std::prev(after)->second.size;
    labels_.erase(labels_.begin(), after);
    if (just_called_) around_call_.reset();
    const bool agrees = equations_.equate(size(), expected);
    assume_call_returned();
    varies_ |= !agrees;
    set_size(agrees ? expected : kNoSize);
  }

  void end_run() {
    assume_call_returned();
    set_size(runs_.emplace_back(equations_.new_unknown()));
  }

  // A call that raises is followed by unrelated code, so a label or a return right after it comes first.
  void assume_call_returned() {
    if (around_call_ && !(routine_.vm && routine_.vm->has_frame_pointer))
      equations_.equate(around_call_->first, around_call_->second);
    around_call_.reset();
  }

  const FrameSizes::Routine& routine_;
  size_t offset_ = 0;
  SizeEquations equations_;
  std::vector<Mark> marks_;
  absl::btree_map<size_t, Label> labels_;  // Those ahead.
  std::optional<std::pair<SizeTerm, SizeTerm>> around_call_;
  std::vector<SizeTerm> runs_;      // Where code begins that nothing falls into.
  std::vector<SizeTerm> switches_;  // At jumps that may be through a table.
  FrameSizes::Prologue prologue_;
  bool varies_ = false;
  bool has_saved_frame_pointer_ = false;
  bool just_called_ = false;
  size_t latest_address_ = 0;
  size_t table_entries_read_ = 0;
};

}  // namespace

FrameSizes::FrameSizes(const Routine& routine) {
  const SizeSweep sweep(routine);
  prologue_ = sweep.prologue();
  varies_ = sweep.varies();
  for (const auto& [offset, size] : sweep.marks()) {
    const bool is_known = size.unknown == kEmptyFrame.unknown && std::in_range<int32_t>(size.bytes);
    const std::optional<int32_t> bytes = is_known ? std::optional<int32_t>(size.bytes) : std::nullopt;
    if (!stretches_.empty() && stretches_.back().offset == offset) stretches_.pop_back();
    if (stretches_.empty() || stretches_.back().size != bytes) {
      stretches_.push_back({static_cast<uint32_t>(offset), bytes});
    }
  }
}

std::optional<int32_t> FrameSizes::at(size_t offset) const {
  const auto after = std::ranges::upper_bound(stretches_, offset, {}, &Stretch::offset);
  return after == stretches_.begin() ? 0 : after[-1].size;
}

}  // namespace hotline
