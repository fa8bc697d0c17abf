#include "binary/unwind_table.h"

#include <absl/container/btree_map.h>
#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <utility>

#include "base/error.h"
#include "binary/go/program.h"
#include "binary/section_content.h"

namespace hotline {
namespace {

constexpr size_t kMaxUnwindOperations = 64;
constexpr size_t kMaxGeneralRules = 1 << 16;

using CfiFrame = std::unique_ptr<Dwarf_Frame, decltype(&std::free)>;

CfiFrame find_cfi_frame(Dwarf_CFI* cfi, ElfAddress address) {
  Dwarf_Frame* frame = nullptr;
  return {cfi != nullptr && dwarf_cfi_addrframe(cfi, raw(address), &frame) == 0 ? frame : nullptr, std::free};
}

DwarfExpression copy_expression(const Dwarf_Op* operations, size_t count) {
  if (count > kMaxUnwindOperations) return {{DW_OP_hi_user}};  // Fails when evaluated.
  DwarfExpression expression;
  if (count != 0) expression.reserve(count + 1);  // See register_expression().
  for (const Dwarf_Op& each : std::span(operations, count))
    expression.push_back({each.atom, each.number, each.number2});
  return expression;
}

// libdw describes where a register is; this gives its value.
DwarfExpression register_expression(Dwarf_Frame* frame, int column) {
  Dwarf_Op storage[3];
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(frame, column, storage, &operations, &count) != 0) return {{DW_OP_hi_user}};
  DwarfExpression expression = copy_expression(operations, count);
  if (expression.empty()) return expression;
  if (expression.back().code == DW_OP_stack_value) {
    expression.pop_back();
  } else if (expression.back().code == DW_OP_regx) {
    expression.back() = {DW_OP_bregx, expression.back().first, 0};
  } else {
    expression.push_back({DW_OP_deref});
  }
  return expression;
}

// N for "*(CFA + 8 * N)".
std::optional<int8_t> as_slot(const DwarfExpression& expression) {
  if (expression.size() != 3 || expression[0].code != DW_OP_call_frame_cfa ||
      expression[1].code != DW_OP_plus_uconst || expression[2].code != DW_OP_deref) {
    return std::nullopt;
  }
  const auto offset = static_cast<int64_t>(expression[1].first);
  if (offset % 8 != 0 || offset >= 0 || offset / 8 < INT8_MIN) return std::nullopt;
  return offset / 8;
}

std::optional<UnwindRule> simplify(const GeneralUnwindRule& general) {
  const DwarfExpression& sp = general.registers[static_cast<int>(kStackPointer)];
  const bool sp_is_cfa = sp.empty() || (sp.size() == 1 && sp[0].code == DW_OP_call_frame_cfa);
  if (general.is_signal_frame || !sp_is_cfa || general.cfa.size() != 1 ||
      general.cfa[0].code != DW_OP_bregx || general.cfa[0].first >= kReturnAddressColumn ||
      !std::in_range<int32_t>(static_cast<int64_t>(general.cfa[0].second)) ||
      as_slot(general.registers[kReturnAddressColumn]) != -1) {
    return std::nullopt;
  }
  UnwindRule rule{.kind = UnwindRule::Kind::simple,
                  .cfa_register = static_cast<uint8_t>(general.cfa[0].first),
                  .offset = static_cast<int32_t>(general.cfa[0].second)};
  for (size_t i = 0; i < kCalleeSaved.size(); ++i) {
    const DwarfExpression& saved = general.registers[static_cast<int>(kCalleeSaved[i])];
    if (saved.empty()) continue;
    const auto slot = as_slot(saved);
    if (!slot) return std::nullopt;
    rule.slots[i] = *slot;
  }
  return rule;
}

// A rule that is not simple is added to `general_rules`.
UnwindRule to_rule(Dwarf_Frame* frame, bool is_signal_frame, std::vector<GeneralUnwindRule>& general_rules) {
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(frame, &operations, &count) != 0) return {};
  GeneralUnwindRule general{.cfa = copy_expression(operations, count), .is_signal_frame = is_signal_frame};
  for (int column = 0; column <= kReturnAddressColumn; ++column)
    general.registers[column] = register_expression(frame, column);
  if (general.registers[kReturnAddressColumn].empty()) return {.kind = UnwindRule::Kind::root};
  if (const auto simple = simplify(general)) return *simple;
  if (general_rules.size() == kMaxGeneralRules) return {};
  general_rules.push_back(std::move(general));
  return {.kind = UnwindRule::Kind::general, .offset = static_cast<int32_t>(general_rules.size() - 1)};
}

// One file's .debug_frame. libdw would first decompress every other debug section, which can take seconds,
// so it is given an ELF file that has only this one.
class DebugFrames {
 public:
  explicit DebugFrames(const std::shared_ptr<const ElfFile>& file) {
    try {
      if (file) wrap(read_section(*file, ".debug_frame").bytes);
    } catch (const Error&) {
      // Damaged tables are as good as none.
    }
  }
  Dwarf_CFI* cfi() const { return dwarf_getcfi(dwarf_.get()); }

 private:
  void wrap(Bytes frames) {
    if (frames.empty()) return;
    struct Front {
      Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                        .e_type = ET_DYN,
                        .e_machine = kElfMachine,
                        .e_version = EV_CURRENT,
                        .e_shoff = sizeof(Elf64_Ehdr),
                        .e_ehsize = sizeof(Elf64_Ehdr),
                        .e_shentsize = sizeof(Elf64_Shdr),
                        .e_shnum = 3,
                        .e_shstrndx = 1};
      Elf64_Shdr sections[3]{};
      char names[16] = "\0.debug_frame";
    } front;
    front.sections[1] = {
        .sh_type = SHT_STRTAB, .sh_offset = offsetof(Front, names), .sh_size = sizeof front.names};
    front.sections[2] = {
        .sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = sizeof front, .sh_size = frames.size()};
    image_.assign(reinterpret_cast<const char*>(&front), sizeof front).append(as_text(frames));
    elf_.reset(elf_memory(image_.data(), image_.size()));
    dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
  }

  std::string image_;
  ElfHandle elf_;
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
};

}  // namespace

struct UnwindTable::Sources {
  CfiFrame find(ElfAddress address) {
    if (CfiFrame frame = find_cfi_frame(eh_frame.get(), address)) return frame;
    if (!own) own.emplace(elf);
    if (CfiFrame frame = find_cfi_frame(own->cfi(), address)) return frame;
    return has_separate() ? find_cfi_frame(separate->cfi(), address) : CfiFrame(nullptr, std::free);
  }

  // Nothing unless it is Go's code. Whoever names the address says what is wrong with the tables.
  std::optional<UnwindRule> go_rule(ElfAddress address) {
    try {
      if (!std::exchange(has_sought_go, true)) go = go::Program::read(*elf);
      const auto function = go ? go->functions().find(go->offset_of(address)) : std::nullopt;
      if (!function) return std::nullopt;
      // Go ends its own tracebacks at a signal, although the handler has a caller.
      if (function->is_top_frame && function->name != "runtime.sigtramp")
        return UnwindRule{UnwindRule::Kind::root};
      const int32_t size = go->functions().frame_size(*function, go->offset_of(address)).value_or(-1);
      if (function->writes_sp || size < 0 || size > INT32_MAX / 2)
        return UnwindRule{UnwindRule::Kind::switches};
      return UnwindRule{.kind = UnwindRule::Kind::simple,
                        .cfa_register = static_cast<uint8_t>(kStackPointer),
                        .offset = size + static_cast<int32_t>(sizeof(Address))};
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  // Reading it can take any time, and the rings fill meanwhile. Usually it takes less than this.
  bool has_separate() {
    std::chrono::milliseconds patience(0);
    if (find_debug_file) {
      patience = std::chrono::milliseconds(20);
      loading = std::async(std::launch::async, [find = std::exchange(find_debug_file, {})] {
        return std::make_unique<DebugFrames>(find());
      });
    }
    if (loading.valid() && loading.wait_for(patience) == std::future_status::ready) separate = loading.get();
    return separate != nullptr;
  }

  std::shared_ptr<const ElfFile> elf;
  DebugFileFinder find_debug_file;
  ElfHandle handle = elf->new_handle();
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> eh_frame{dwarf_getcfi_elf(handle.get()),
                                                                dwarf_cfi_end};
  std::optional<DebugFrames> own;
  std::future<std::unique_ptr<DebugFrames>> loading;
  std::unique_ptr<DebugFrames> separate;
  // The rows that were asked for, by their ends, each from the lowest such address: libdw's own start is too
  // early after DW_CFA_restore_state.
  absl::btree_map<uint64_t, std::pair<uint64_t, UnwindRule>> rows;
  bool has_sought_go = false;
  std::unique_ptr<go::Program> go;
};

bool UnwindTable::is_reading_debug_file() const { return sources_->loading.valid(); }

UnwindTable::UnwindTable(std::shared_ptr<const ElfFile> elf, DebugFileFinder find_debug_file)
    : sources_(new Sources{std::move(elf), std::move(find_debug_file)}) {}

UnwindTable::~UnwindTable() = default;

UnwindRule UnwindTable::rule(ElfAddress address) {
  if (const auto rule = sources_->go_rule(address)) return *rule;
  auto& rows = sources_->rows;
  const auto next = rows.upper_bound(raw(address));
  if (next != rows.end() && next->second.first <= raw(address)) return next->second.second;
  const CfiFrame frame = sources_->find(address);
  Dwarf_Addr end = 0;
  bool is_signal_frame = false;
  if (!frame || dwarf_frame_info(frame.get(), nullptr, &end, &is_signal_frame) != kReturnAddressColumn)
    return {};
  const UnwindRule rule = next != rows.end() && next->first == end
                              ? next->second.second
                              : to_rule(frame.get(), is_signal_frame, general_rules_);
  rows[end] = {raw(address), rule};
  return rule;
}

}  // namespace hotline
