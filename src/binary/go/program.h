#pragma once

#include "binary/go/build_info.h"
#include "binary/go/function_table.h"
#include "binary/go/struct_type.h"

namespace hotline::go {

// What Go's linker puts in a program or library for the runtime's own use. For one thread at a time.
class Program {
 public:
  // Null unless `elf`, which must outlive it, has Go code. Throws an Error with a message for users if its
  // tables cannot be read.
  static std::unique_ptr<Program> read(const ElfFile& elf);
  // The message for a program that cannot be read.
  static std::string refusal(const ElfFile& elf, std::string_view version, std::string_view why);

  const BuildInfo& build() const { return build_; }
  FunctionTable& functions() { return *functions_; }
  uint64_t offset_of(ElfAddress address) const { return address - text_; }
  ElfAddress address_of(uint32_t offset) const { return text_ + offset; }
  StructType struct_named(std::string_view name) const { return StructType::find(data_, types_, name); }

 private:
  explicit Program(const ElfFile& elf) : data_(elf) {}
  uint64_t find_module(const ElfFile& elf) const;
  void read_module(uint64_t module);

  LinkedData data_;
  BuildInfo build_;
  ElfAddress text_{};
  uint64_t types_ = 0;
  std::optional<FunctionTable> functions_;
};

}  // namespace hotline::go
