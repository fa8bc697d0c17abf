#include "binary/untabled_code_x86_64.h"

#include "binary/plt_x86_64.h"

namespace hotline {
namespace {

// The _start of the dynamic loader has no tables, nor has that of a program linked against an old
// glibc, as conda's are. Their calls lie in their first bytes.
bool is_in_start(const ElfFile& elf, ElfAddress address) {
  constexpr uint64_t kLoaderStartSize = 64;
  constexpr uint64_t kProgramStartSize = 42;
  const uint64_t offset = address - elf.entry_point();
  return (offset < kProgramStartSize && elf.section(".interp") != nullptr) ||
         (offset < kLoaderStartSize && elf.find_export("_rtld_global"));
}

// lld writes no tables for its PLT. Entries are 16 bytes, and only the lazy path pushes:
//   first entry:  push [got+8] (6 bytes); jmp [got+16]      entered with the index pushed
//   others:       jmp [slot] (6); push index (5); jmp first      or  endbr64 (4); push index (5); jmp first
UnwindRule plt_rule(const ElfFile& elf, ElfAddress address) {
  for (const std::string_view name : kPltSections) {
    const ElfSection* plt = elf.section(name);
    if (plt == nullptr || address - plt->address >= plt->bytes.size()) continue;
    const uint64_t offset = address - plt->address;
    const std::string_view entry = as_text(plt->bytes).substr(offset & ~uint64_t{15});
    int32_t pushed = 0;
    if (entry.starts_with("\xff\x35")) {
      pushed = offset % 16 < 6 ? 8 : 16;
    } else if (name == ".plt" && offset % 16 >= (entry.starts_with("\xff\x25") ? 11U : 9U)) {
      pushed = 8;
    }
    return {.kind = UnwindRule::Kind::simple, .cfa_register = kStackPointerColumn, .offset = 8 + pushed};
  }
  return {};
}

// The C library's _init and _fini have no tables either: [endbr64]; sub rsp, 8; ...; add rsp, 8; ret
UnwindRule init_rule(const ElfFile& elf, ElfAddress address) {
  for (const std::string_view name : {".init", ".fini"}) {
    const ElfSection* code = elf.section(name);
    if (code == nullptr || address - code->address >= code->bytes.size()) continue;
    const uint64_t offset = address - code->address;
    const size_t frame_made_at = as_text(code->bytes).substr(0, 8).find("\x48\x83\xec\x08");
    if (frame_made_at == std::string_view::npos) return {};
    const bool has_frame = offset > frame_made_at && offset + 1 < code->bytes.size();
    return {
        .kind = UnwindRule::Kind::simple, .cfa_register = kStackPointerColumn, .offset = has_frame ? 16 : 8};
  }
  return {};
}

}  // namespace

UnwindRule rule_of_untabled_code(const ElfFile& elf, ElfAddress address) {
  if (is_in_start(elf, address)) return {.kind = UnwindRule::Kind::root};
  const UnwindRule in_plt = plt_rule(elf, address);
  return in_plt.kind != UnwindRule::Kind::none ? in_plt : init_rule(elf, address);
}

}  // namespace hotline
