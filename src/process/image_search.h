#pragma once

#include "process/target.h"

namespace hotline {

// What the kernel said of the file behind a mapping. Each may be unknown.
struct FileIdentity {
  uint64_t inode = 0;
  std::string build_id;
  uint32_t inode_generation = 0;
};

struct FoundImage {
  std::shared_ptr<const ElfFile> elf;
  bool is_generated_code = false;
  std::string why_missing = "another file has taken its place";  // If it is neither.
  bool has_debug_file = false;                                   // See Image.
};

// Finds the binary behind a mapping, and only ever that one: a file counts if it has the mapping's identity.
// A deleted one is copied from the process's memory, if it fits `room_for_copy`.
FoundImage search_image(const Target& target, const Mapping& mapping, const FileIdentity& identity,
                        uint64_t room_for_copy);

}  // namespace hotline
