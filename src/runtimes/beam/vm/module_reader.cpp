#include "runtimes/beam/vm/module_reader.h"

#include <unicode/utf8.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "process/page_cache.h"
#include "runtimes/beam/terms/names.h"

// A module, as erts/emulator/beam/beam_code.h and jit/asm_load.c lay it out:
//
//   header | a pointer to each function | record, code | record, code | ... | footer | line table

namespace hotline::beam {
namespace {

// In BeamCodeHeader, the same from OTP 25 to 29.
constexpr size_t kCompileInfoField = 32;  // Its size follows.
constexpr size_t kLineTableField = 72;
constexpr size_t kMaxHeaderSize = 256;
constexpr size_t kPrologueSize = 8;  // Where tracing hooks in. Before OTP 26 it holds a byte of data.

// ErtsCodeInfo.
struct FunctionRecord {
  uint64_t raise_function_clause;
  Address breakpoint;
  Mfa mfa;
};

// BeamCodeLineTab. Pointers follow it: to the first mark of each function, and to the end.
struct LineTable {
  Address files;
  uint32_t location_size;
  Address locations;
};

// A file name is a list of code points.
std::optional<std::string> read_file_name(Term list, const Memory& memory) {
  constexpr size_t kMaxPath = 4096;
  std::string text;
  while (is_list(list) && text.size() < kMaxPath) {
    const auto cell = memory.read<ListCell>(pointer_of(list));
    if (!cell || !is_small(cell->head) || small_value(cell->head) > 0x10ffff) return std::nullopt;
    uint8_t bytes[U8_MAX_LENGTH];
    size_t size = 0;
    U8_APPEND_UNSAFE(bytes, size, small_value(cell->head));
    text += as_text({bytes, size});
    list = cell->tail;
  }
  return list == kNil ? std::optional(text) : std::nullopt;
}

// Each step throws unless it finds what it expects.
class ModuleParser {
 public:
  ModuleParser(Vm& vm, const Memory& memory, CodeBlock::Parts& parts)
      : vm_(vm), pages_(memory), parts_(parts) {}

  void parse() {
    function_count_ = at(parts_.start).u64();
    add_functions(find_function_table());
    if (const Address table = at(parts_.start + kLineTableField).u64(); table != 0) add_lines(table);
    parts_.origin = vm_.origins.of(*parts_.routines.back().module, compiled_source(compile_info()));
  }

 private:
  ByteReader at(Address address) const {
    ByteReader reader(parts_.bytes);
    reader.skip(address - parts_.start);
    return reader;
  }

  uint32_t offset_of(Address address) const { return static_cast<uint32_t>(at(address).offset()); }

  Bytes compile_info() const {
    ByteReader field = at(parts_.start + kCompileInfoField);
    const Address start = field.u64();
    return slice(parts_.bytes, start - parts_.start, field.u64());
  }

  // The header grows from release to release, and the first function lies just after the table.
  Address find_function_table() const {
    constexpr uint64_t kMaxPadding = 128;
    for (Address field = parts_.start + kLineTableField + 8; field < parts_.start + kMaxHeaderSize;
         field += 8) {
      if (at(field).u64() - (field + (function_count_ + 1) * 8) < kMaxPadding) return field;
    }
    throw Error("no function table");
  }

  void add_functions(Address table) {
    ByteReader pointers(at(table).take_array(function_count_, 8));
    std::vector<Routine>& routines = parts_.routines;
    routines.emplace_back();
    while (!pointers.at_end()) {
      const Address address = pointers.u64();
      const Mfa mfa = at(address).read<FunctionRecord>().mfa;
      const uint32_t start = offset_of(address);
      const Routine function{.start = start,
                             .entry = static_cast<uint32_t>(start + sizeof(FunctionRecord) + kPrologueSize),
                             .role = Role::function,
                             .module = vm_.atoms.text(mfa.module, pages_),
                             .name = vm_.atoms.text(mfa.function, pages_),
                             .arity = mfa.arity};
      if (function.module == nullptr || function.name == nullptr || start < routines.back().entry) {
        throw Error("bad function");
      }
      routines.back().end = start;
      routines.push_back(function);
    }
    add_header_and_footer();
  }

  // The VM's own table counts the footer's stubs as part of the last function.
  void add_header_and_footer() {
    std::vector<Routine>& routines = parts_.routines;
    const std::string* module = routines.back().module;
    const size_t footer = as_text(parts_.bytes).find(as_text(vm_.footer_start), routines.back().entry);
    if (module == nullptr || footer == std::string_view::npos) throw Error("no footer");
    routines.front().module = module;
    routines.front().label = atom_name(*module) + "::codeHeader";
    routines.back().end = footer;
    routines.push_back({.start = static_cast<uint32_t>(footer),
                        .entry = static_cast<uint32_t>(footer),
                        .end = static_cast<uint32_t>(parts_.bytes.size()),
                        .module = module,
                        .label = atom_name(*module) + "::codeFooter"});
  }

  void add_lines(Address address) {
    const auto table = at(address).read<LineTable>();
    ByteReader bounds = at(address + sizeof table);
    ByteReader locations = at(table.locations);
    Address next_mark = bounds.u64();
    for (const Routine& function : std::span(parts_.routines).subspan(1, function_count_)) {
      for (const Address end = bounds.u64(); next_mark < end; next_mark += 8) {
        // Before OTP 27 a function's first mark is in the padding before it.
        const uint32_t offset = std::max(offset_of(at(next_mark).u64()), function.start);
        const uint32_t location = table.location_size == 2 ? locations.u16() : locations.u32();
        add_line({.offset = offset, .line = location & 0xffffff, .file = location >> 24}, table);
      }
    }
  }

  void add_line(const LineMark& mark, const LineTable& table) {
    if (!parts_.lines.empty() && mark.offset < parts_.lines.back().offset) throw Error("bad line");
    parts_.lines.push_back(mark);
    while (parts_.files.size() <= mark.file) {
      auto name = read_file_name(at(table.files + parts_.files.size() * 8).u64(), pages_);
      if (!name) throw Error("bad file name");
      parts_.files.push_back(std::move(*name));
    }
  }

  Vm& vm_;
  PageCache pages_;
  CodeBlock::Parts& parts_;
  uint64_t function_count_ = 0;
};

}  // namespace

std::optional<CodeBlock::Parts> read_module(Vm& vm, const Memory& memory, Address start, Address end) {
  auto bytes = memory.read_bytes(start, end - start);
  if (!bytes) return std::nullopt;
  CodeBlock::Parts parts{
      .start = start, .bytes = std::move(*bytes), .has_frame_pointers = vm.has_frame_pointers};
  try {
    ModuleParser(vm, memory, parts).parse();
  } catch (const Error&) {
    return std::nullopt;
  }
  return parts;
}

}  // namespace hotline::beam
