// Following instructions must give what the compiler's own tables say, at every instruction of real code.

#include <dlfcn.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "binary/unwind_index.h"
#include "binary/unwind_table.h"
#include "unwind/code/lookahead.h"
#include "unwind/untabled/binary_code.h"

namespace hotline {
namespace {

class Comparison {
 public:
  explicit Comparison(const std::string& path) : elf_(ElfFile::open(path)), table_(elf_), code_(elf_) {
    // Each word of the stack holds its own address.
    for (size_t index = 0; index < words_.size(); ++index) words_[index] = kSp + 8 * index;
    for (int index = 0; index < kRegisterCount; ++index) registers_.set(static_cast<Register>(index), index);
    registers_.set(kStackPointer, kSp);
  }

  void compare_every(size_t nth_function) {
    const std::vector<uint64_t> starts = unwind_entry_starts(*elf_);
    for (size_t index = 0; index < starts.size(); index += nth_function) {
      const auto function = unwind_entry_bounds(*elf_, ElfAddress{starts[index]});
      const Bytes code = function ? slice(elf_->bytes_at(function->address), 0, function->size) : Bytes{};
      for (size_t offset = 0; offset < code.size();) {
        const MachineInstruction each = decode_instruction(code.subspan(offset));
        if (!each.is_padding) compare(function->address + offset, true);
        offset += each.length;
        if (each.flow == MachineInstruction::Flow::call) compare(function->address + offset, false);
      }
    }
  }

  int right = 0;
  int unanswered = 0;
  std::vector<std::string> wrong;

 private:
  static constexpr Address kSp = 0x10'0000;

  void compare(ElfAddress pc, bool interrupted) {
    const UnwindRule rule = table_.rule(ElfAddress{raw(pc) - (interrupted ? 0 : 1)});
    // Where the rule starts from the frame pointer, the tables do not say what the stack pointer is.
    if (rule.kind != UnwindRule::Kind::simple || rule.cfa_register != static_cast<int>(kStackPointer)) return;
    const MemoryPiece piece{kSp, {reinterpret_cast<const uint8_t*>(words_.data()), 8 * words_.size()}};
    const SnapshotMemory stack({&piece, 1});
    for (const auto ask : {&BinaryCode::way_ahead, &BinaryCode::way_from_entry}) {
      const WayOut& way = (code_.*ask)(pc, interrupted);
      const Lookahead end(registers_, stack, way.effects);
      if (way.kind == WayOut::Kind::none || (way.kind == WayOut::Kind::returns && !end.return_address()))
        continue;
      if (way.kind == WayOut::Kind::returns && agrees(rule, end, interrupted)) return void(++right);
      return wrong.push_back(fmt::format("{:x}{}{}", raw(pc), interrupted ? "" : " (return)",
                                         ask == &BinaryCode::way_ahead ? "" : " from entry"));
    }
    ++unanswered;
  }

  static bool agrees(const UnwindRule& rule, const Lookahead& end, bool interrupted) {
    const Address caller_sp = kSp + rule.offset;
    // Between calls a register may be in two places at once.
    for (size_t index = 0; index < kCalleeSaved.size() && !interrupted; ++index) {
      const Address expected =
          rule.slots[index] == 0 ? static_cast<int>(kCalleeSaved[index]) : caller_sp + 8 * rule.slots[index];
      if (end.registers().get(kCalleeSaved[index]).value_or(expected) != expected) return false;
    }
    return end.return_address() == caller_sp - 8 && end.registers().sp() == caller_sp - 8;
  }

  std::shared_ptr<const ElfFile> elf_;
  UnwindTable table_;
  BinaryCode code_;
  std::vector<Address> words_ = std::vector<Address>(1 << 14);
  Registers registers_;
};

std::string library_of(const char* function) {
  Dl_info found{};
  dladdr(dlsym(RTLD_DEFAULT, function), &found);
  return found.dli_fname;
}

// Both are stripped, and have hand-written assembly, cold parts and calls that never return.
TEST(UntabledCode, AgreesWithTheTablesOfTheCAndCppLibraries) {
  for (const char* function : {"qsort", "__cxa_demangle"}) {
    Comparison comparison(library_of(function));
    comparison.compare_every(16);
    EXPECT_GT(comparison.right, 5000) << function;
    // The code that C++ runs while an exception passes has neither an entry nor a return.
    EXPECT_LT(comparison.unanswered, comparison.right / (function[0] == 'q' ? 50 : 8)) << function;
    // A step is also checked against the sample, which these would have to pass by chance.
    EXPECT_LT(comparison.wrong.size(), comparison.right / 1000) << ::testing::PrintToString(comparison.wrong);
  }
}

}  // namespace
}  // namespace hotline
