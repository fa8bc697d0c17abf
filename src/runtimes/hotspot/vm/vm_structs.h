#pragma once

#include <map>

#include "binary/elf_file.h"
#include "runtimes/hotspot/vm/vm_memory.h"

namespace hotline::hotspot {

// What a JVM publishes about its own structures (share/runtime/vmStructs.cpp). The tables are read
// from the process, because constructors fill parts of them while libjvm.so is loaded.
class VmStructs {
 public:
  // The spellings that one thing has had, as "Type::field".
  using Names = std::initializer_list<std::string_view>;

  // Throws BadStructure if the tables are not there yet.
  VmStructs(const ElfFile& libjvm, uint64_t bias, const VmMemory& memory);

  // The find_ functions give an absent field or 0. The others throw an Error that names what is missing.
  Field find_field(Names names) const;
  Field field(Names names) const;
  // A static member, as a field of the library: its offset is an ELF address.
  Field find_variable(Names names) const;
  Field variable(Names names) const;
  uint32_t find_size(Names types) const;
  uint32_t size(Names types) const;
  std::string_view type_of(Names names) const;

 private:
  struct Member {
    std::string type;
    uint64_t offset = 0;
    bool is_static = false;
  };

  const Member* find_member(Names names) const;
  Field to_field(const Member& member) const;

  std::map<std::string, Member, std::less<>> members_;
  std::map<std::string, uint32_t, std::less<>> sizes_;
};

}  // namespace hotline::hotspot
