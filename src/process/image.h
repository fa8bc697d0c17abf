#pragma once

#include <map>
#include <memory>
#include <typeindex>

#include "binary/elf_file.h"
#include "process/root_directory.h"

namespace hotline {

// A stripped copy has the same build id, and is not the same.
inline bool is_same_build(const ElfFile& one, const ElfFile& other) {
  return !one.build_id().empty() && one.build_id() == other.build_id() &&
         one.file().bytes().size() == other.file().bytes().size();
}

// One binary, shared by every process that maps it.
struct Image {
  uint32_t serial = 0;  // Never reused within a run.
  std::string path;
  std::string build_id;
  std::shared_ptr<const ElfFile> elf;         // Null if the file could not be had.
  std::string why_missing;                    // Then the reason.
  std::shared_ptr<const RootDirectory> root;  // Where its debug files may be.
  bool has_debug_file = false;                // One is installed there under its build id.

  bool is_readable() const { return elf && !elf->file().changed(); }

  // Opens a file that the binary names, as its process would see it.
  auto file_opener() const {
    return [root = root](const std::string& name) { return root->map(name); };
  }

  // Facts about this binary, worked out by `make` the first time that type is asked for. `make` returns
  // a shared_ptr<T>, which may be null. For the sampling thread only.
  template <typename T, typename Make>
  std::shared_ptr<T> facts(Make&& make) {
    auto found = facts_by_type.find(typeid(T));
    if (found == facts_by_type.end()) {
      const std::shared_ptr<T> made = make();
      found = facts_by_type.emplace(typeid(T), std::const_pointer_cast<std::remove_const_t<T>>(made)).first;
    }
    return std::static_pointer_cast<T>(found->second);
  }

  std::map<std::type_index, std::shared_ptr<void>> facts_by_type;
};

}  // namespace hotline
