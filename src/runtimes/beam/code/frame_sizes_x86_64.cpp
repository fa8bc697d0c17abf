#include <absl/container/btree_map.h>

#include <algorithm>

#include "binary/instruction_x86_64.h"
#include "runtimes/beam/code/frame_sizes.h"

// One pass carries the size from the entry along fall-through and forward jumps. Code that only an
// exception leads to starts at an unknown size, which a return or a join then settles.

namespace hotline::beam {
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
      const DecodedInstruction instruction(routine.block.first(routine.end), offset_);
      offset_ = instruction.end();
      apply(instruction);
      if (instruction.mnemonic() != ZYDIS_MNEMONIC_NOP)
        just_called_ = instruction.mnemonic() == ZYDIS_MNEMONIC_CALL;
    }
    assume_call_returned();
    for (Mark& mark : marks_) mark.size = equations_.solve(mark.size);
  }

  const std::vector<Mark>& marks() const { return marks_; }

 private:
  struct Label {
    SizeTerm size;
    bool from_table = false;
  };

  SizeTerm size() const { return marks_.back().size; }
  void set_size(SizeTerm size) { marks_.push_back({offset_, size}); }
  void grow(int64_t bytes) { set_size({size().unknown, size().bytes + bytes}); }

  void apply(const DecodedInstruction& instruction) {
    switch (const ZydisMnemonic mnemonic = instruction.mnemonic()) {
      case ZYDIS_MNEMONIC_SUB:
      case ZYDIS_MNEMONIC_ADD:
        if (!instruction.is_register(0, ZYDIS_REGISTER_RSP)) return;
        return grow(instruction.immediate(1).value_or(0) * (mnemonic == ZYDIS_MNEMONIC_SUB ? 1 : -1));
      case ZYDIS_MNEMONIC_PUSH:
        return grow(8);
      case ZYDIS_MNEMONIC_POP:
        return grow(-8);
      case ZYDIS_MNEMONIC_LEA:
        return apply_lea(instruction);
      case ZYDIS_MNEMONIC_MOV:
        if (routine_.has_frame_pointer && instruction.is_register(0, ZYDIS_REGISTER_RBP)) set_size(kNoSize);
        return;
      case ZYDIS_MNEMONIC_LEAVE:
        return set_size(kEmptyFrame);
      case ZYDIS_MNEMONIC_CALL:
        assume_call_returned();
        around_call_.emplace(size(), equations_.new_unknown());
        return set_size(around_call_->second);
      case ZYDIS_MNEMONIC_RET:
        equations_.equate(size(), kEmptyFrame);
        return end_run();
      case ZYDIS_MNEMONIC_JMP:
        apply_jump(instruction);
        return end_run();
      case ZYDIS_MNEMONIC_UD2:
      case ZYDIS_MNEMONIC_INVALID:
        return end_run();
      default:
        if (instruction.target()) apply_jump(instruction);
    }
  }

  void apply_lea(const DecodedInstruction& lea) {
    if (const auto distance = lea.displacement(1, ZYDIS_REGISTER_RIP)) {
      // A jump table, or a label that the VM is to continue at, as when a `receive` must wait.
      latest_address_ = offset_ + *distance;
      add_label(latest_address_);
    } else if (lea.is_register(0, ZYDIS_REGISTER_RSP)) {
      grow(-lea.displacement(1, ZYDIS_REGISTER_RSP).value_or(0));
    }
  }

  void apply_jump(const DecodedInstruction& jump) {
    const auto target = jump.target();
    if (target && static_cast<size_t>(*target) - routine_.entry < routine_.end - routine_.entry) {
      add_label(*target);
    } else if (target) {
      if (static_cast<size_t>(*target) < routine_.functions_end) equations_.equate(size(), kEmptyFrame);
    } else if (const ZydisRegister index = jump.index_register(0);
               index == ZYDIS_REGISTER_NONE || index == ZYDIS_REGISTER_R12) {
      equations_.equate(size(), kEmptyFrame);  // A tail call to a closure or an export entry.
    } else {
      add_table(latest_address_);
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
    set_size(agrees ? expected : kNoSize);
  }

  void end_run() {
    assume_call_returned();
    set_size(equations_.new_unknown());
  }

  // A call that raises is followed by unrelated code, so a label or a return right after it comes first.
  void assume_call_returned() {
    if (around_call_ && !routine_.has_frame_pointer)
      equations_.equate(around_call_->first, around_call_->second);
    around_call_.reset();
  }

  const FrameSizes::Routine& routine_;
  size_t offset_ = 0;
  SizeEquations equations_;
  std::vector<Mark> marks_;
  absl::btree_map<size_t, Label> labels_;  // Those ahead.
  std::optional<std::pair<SizeTerm, SizeTerm>> around_call_;
  bool just_called_ = false;
  size_t latest_address_ = 0;
  size_t table_entries_read_ = 0;
};

}  // namespace

FrameSizes::FrameSizes(const Routine& routine) {
  const SizeSweep sweep(routine);
  for (const auto& [offset, size] : sweep.marks()) {
    const bool is_known = size.unknown == kEmptyFrame.unknown && size.bytes >= 0 && size.bytes <= INT32_MAX;
    const int32_t bytes = is_known ? static_cast<int32_t>(size.bytes) : -1;
    if (!stretches_.empty() && stretches_.back().offset == offset) stretches_.pop_back();
    if (stretches_.empty() || stretches_.back().size != bytes) {
      stretches_.push_back({static_cast<uint32_t>(offset), bytes});
    }
  }
}

std::optional<uint32_t> FrameSizes::at(size_t offset) const {
  const auto after = std::ranges::upper_bound(stretches_, offset, {}, &Stretch::offset);
  const int32_t size = after == stretches_.begin() ? 0 : after[-1].size;
  return size >= 0 ? std::optional<uint32_t>(size) : std::nullopt;
}

}  // namespace hotline::beam
