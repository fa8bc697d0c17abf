#include "runtimes/beam/frame_sizes.h"

#include <algorithm>

#include "runtimes/beam/decoder_x86_64.h"

// One pass gives each straight run of code an unknown starting size. The entry, jumps, returns and
// tail calls then equate sizes. That works backwards too, so it covers the code that only an
// exception, a jump table or the scheduler leads to.

namespace hotline::beam {
namespace {

// An unknown plus a constant. Unknown 0 is known to be zero.
struct SizeTerm {
  uint32_t unknown = 0;
  int64_t bytes = 0;
};

// A union-find whose links carry a difference.
class SizeEquations {
 public:
  SizeTerm new_unknown() {
    const SizeTerm term{.unknown = static_cast<uint32_t>(links_.size())};
    links_.push_back(term);
    return term;
  }

  // An equation that contradicts the earlier ones is ignored.
  void equate(SizeTerm a, SizeTerm b) {
    a = solve(a);
    b = solve(b);
    if (a.unknown < b.unknown) std::swap(a, b);
    if (a.unknown != b.unknown) links_[a.unknown] = {b.unknown, b.bytes - a.bytes};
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
  std::vector<SizeTerm> links_{SizeTerm{}};
};

class SizeSweep {
 public:
  struct Mark {
    uint32_t offset;
    SizeTerm size;
  };

  explicit SizeSweep(const FrameSizes::Routine& routine) : routine_(routine) {
    for (size_t offset = 0; offset < routine.code.size();) {
      const DecodedInstruction instruction(routine.code, offset);
      offset = instruction.end();
      if (const auto size = size_after(instruction)) marks_.push_back({static_cast<uint32_t>(offset), *size});
    }
    for (const Mark& jump : jumps_) {
      equations_.equate(jump.size, std::ranges::upper_bound(marks_, jump.offset, {}, &Mark::offset)[-1].size);
    }
    for (const auto& [a, b] : likely_) equations_.equate(a, b);
    for (Mark& mark : marks_) mark.size = equations_.solve(mark.size);
  }

  const std::vector<Mark>& marks() const { return marks_; }

 private:
  // Nothing if the size stays as it is.
  std::optional<SizeTerm> size_after(const DecodedInstruction& instruction) {
    const SizeTerm size = marks_.back().size;
    const auto grown = [&](std::optional<int64_t> bytes, int sign) -> std::optional<SizeTerm> {
      if (!bytes || !instruction.is_register(0, ZYDIS_REGISTER_RSP)) return std::nullopt;
      return SizeTerm{size.unknown, size.bytes + sign * *bytes};
    };
    switch (instruction.mnemonic()) {
      case ZYDIS_MNEMONIC_SUB:
        return grown(instruction.immediate(1), 1);
      case ZYDIS_MNEMONIC_ADD:
        return grown(instruction.immediate(1), -1);
      case ZYDIS_MNEMONIC_LEA:
        return grown(instruction.displacement(1, ZYDIS_REGISTER_RSP), -1);
      case ZYDIS_MNEMONIC_PUSH:
        return SizeTerm{size.unknown, size.bytes + 8};
      case ZYDIS_MNEMONIC_POP:
        return SizeTerm{size.unknown, size.bytes - 8};
      case ZYDIS_MNEMONIC_MOV:
        if (!routine_.has_frame_pointer || !instruction.is_register(0, ZYDIS_REGISTER_RBP) ||
            !instruction.is_register(1, ZYDIS_REGISTER_RSP)) {
          return std::nullopt;
        }
        return equations_.new_unknown();
      case ZYDIS_MNEMONIC_LEAVE:
        return SizeTerm{};
      case ZYDIS_MNEMONIC_CALL:
        // A call that raises is followed by unrelated code.
        return likely_.emplace_back(size, equations_.new_unknown()).second;
      case ZYDIS_MNEMONIC_RET:
        equations_.equate(size, {});
        return equations_.new_unknown();
      case ZYDIS_MNEMONIC_JMP:
        add_jump(instruction, size);
        return equations_.new_unknown();
      case ZYDIS_MNEMONIC_UD2:
      case ZYDIS_MNEMONIC_INVALID:
        return equations_.new_unknown();
      default:
        if (instruction.target()) add_jump(instruction, size);
        return std::nullopt;
    }
  }

  void add_jump(const DecodedInstruction& jump, SizeTerm size) {
    const auto target = jump.target();
    if (target && *target >= 0 && *target < std::ssize(routine_.code)) {
      jumps_.push_back({static_cast<uint32_t>(*target), size});
    } else if (target ? *target >= routine_.functions_start && *target < routine_.functions_end
                      : jump.index_register(0) == ZYDIS_REGISTER_R12) {  // Through an export entry.
      equations_.equate(size, {});
    } else if (!target && jump.index_register(0) == ZYDIS_REGISTER_NONE && !routine_.has_frame_pointer) {
      likely_.emplace_back(size, SizeTerm{});  // To a closure.
    }
  }

  const FrameSizes::Routine& routine_;
  SizeEquations equations_;
  std::vector<Mark> marks_{Mark{}};
  std::vector<Mark> jumps_;
  std::vector<std::pair<SizeTerm, SizeTerm>> likely_;  // Equal, unless the rest says otherwise.
};

}  // namespace

FrameSizes::FrameSizes(const Routine& routine) {
  const SizeSweep sweep(routine);
  for (const auto& [offset, size] : sweep.marks()) {
    const bool is_known = size.unknown == 0 && size.bytes >= 0 && size.bytes <= INT32_MAX;
    const int32_t bytes = is_known ? static_cast<int32_t>(size.bytes) : -1;
    if (stretches_.empty() || stretches_.back().size != bytes) stretches_.push_back({offset, bytes});
  }
}

std::optional<uint32_t> FrameSizes::at(size_t offset) const {
  const int32_t size = std::ranges::upper_bound(stretches_, offset, {}, &Stretch::offset)[-1].size;
  return size >= 0 ? std::optional<uint32_t>(size) : std::nullopt;
}

}  // namespace hotline::beam
