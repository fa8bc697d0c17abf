#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "binary/elf_file.h"

namespace hotline {

// How to get from a frame to its caller. The CFA is the caller's stack pointer before its call.
struct UnwindRule {
  enum class Kind : uint8_t {
    none,      // The tables say nothing of this address.
    root,      // There is no caller.
    simple,    // CFA = cfa_register + offset; return address = *(CFA - 8); saved register = *(CFA + 8 * slot)
    general,   // UnwindTable::general_rule(offset)
    switches,  // The function may have left its stack, and only its runtime knows for which.
  };

  Kind kind = Kind::none;
  uint8_t cfa_register = 0;
  std::array<int8_t, kCalleeSaved.size()> slots{};  // 0 where the register is unchanged.
  int32_t offset = 0;
};
static_assert(sizeof(UnwindRule) == 12);

struct DwarfOperation {
  uint8_t code = 0;
  uint64_t first = 0;
  uint64_t second = 0;
};
using DwarfExpression = std::vector<DwarfOperation>;

// For the few frames that need expressions: PLT entries, signal frames and realigned stacks.
struct GeneralUnwindRule {
  DwarfExpression cfa;
  // By DWARF number, up to the return address. Each gives a value; an empty one leaves the register alone.
  std::array<DwarfExpression, kRegisterCount> registers;
  bool is_signal_frame = false;
};

// A binary's .eh_frame and .debug_frame, or Go's tables. A lookup takes microseconds, so keep its answer.
class UnwindTable {
 public:
  using DebugFileFinder = std::function<std::shared_ptr<const ElfFile>()>;

  // `find_debug_file` is called at most once, on another thread, for an address that the binary's own tables
  // lack.
  explicit UnwindTable(std::shared_ptr<const ElfFile> elf, DebugFileFinder find_debug_file = {});
  ~UnwindTable();

  UnwindRule rule(ElfAddress address);
  // While it is, an address without a rule may yet get one.
  bool is_reading_debug_file() const;
  const GeneralUnwindRule& general_rule(const UnwindRule& rule) const { return general_rules_[rule.offset]; }

 private:
  struct Sources;

  std::unique_ptr<Sources> sources_;
  std::vector<GeneralUnwindRule> general_rules_;
};

}  // namespace hotline
