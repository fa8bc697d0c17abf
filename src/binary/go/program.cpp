#include "binary/go/program.h"

#include <elf.h>

#include "base/byte_reader.h"
#include "base/text.h"

namespace hotline::go {

std::string Program::refusal(const ElfFile& elf, std::string_view version, std::string_view why) {
  return fmt::format("the Go program {} ({}) cannot be read: {}; only its native frames can be shown",
                     elf.path(), version.empty() ? "of no known version" : printable(version), why);
}

std::unique_ptr<Program> Program::read(const ElfFile& elf) {
  const ElfSection* build = elf.section(".go.buildinfo");
  if (build == nullptr || build->type == SHT_NOBITS || !elf.is_x86_64()) return nullptr;
  std::unique_ptr<Program> program(new Program(elf));
  try {
    program->build_ = BuildInfo::read(build->bytes, program->data_);
    program->read_module(program->find_module(elf));
  } catch (const Error& error) {
    throw Error(refusal(elf, program->build_.version, error.what()));
  }
  return program;
}

// runtime.moduledata starts with the addresses of the table of functions, and of the names just after its
// header. The table itself has no section in a position-independent program that a C linker made.
uint64_t Program::find_module(const ElfFile& elf) const {
  constexpr uint64_t kMostHeaderBytes = 128;
  for (const std::string_view name : {".go.module", ".noptrdata"}) {
    const ElfSection* section = elf.section(name);
    if (section == nullptr) continue;
    ByteReader reader(slice(data_.at(raw(section->address)), 0, section->size));
    for (uint64_t table = 0; reader.remaining() >= sizeof table;) {
      const uint64_t names = reader.u64();
      if (names - table - 1 < kMostHeaderBytes && FunctionTable::has_header(data_.at(table)))
        return raw(section->address) + reader.offset() - 2 * sizeof table;
      table = names;
    }
  }
  fail("it has no table of functions in the form of Go 1.18 to 1.26");
}

// Only the place of `types` is taken on trust. The description of moduledata among them gives the rest.
void Program::read_module(uint64_t module) {
  const Bytes table = data_.at(data_.word(module));
  const uint32_t types_at = FunctionTable::is_early(table) ? 280 : 296;
  types_ = data_.word(module + types_at);
  const StructType layout = struct_named("runtime.moduledata");
  const auto field = [&](std::string_view name) { return data_.word(module + layout.offset_of(name)); };
  text_ = ElfAddress{field("text")};
  functions_.emplace(table, data_.at(field("gofunc")));
  if (field("types") != types_ || field("minpc") != raw(address_of(functions_->first_offset())) ||
      field("maxpc") != raw(address_of(functions_->end_offset()))) {
    fail("its table of functions does not fit its code");
  }
}

}  // namespace hotline::go
