#pragma once

#include <absl/container/flat_hash_map.h>

#include <string_view>

#include "binary/elf_file.h"
#include "profile/builder.h"

// What the readers of other tools' files share.

namespace hotline {

inline constexpr size_t kMaxImportedDepth = 100'000;
inline constexpr uint32_t kMaxImportedStacks = 20'000'000;
inline constexpr size_t kMaxImportedBinaries = 1000;  // That are opened to name addresses.

// A format that has only names keeps the meaning of "[truncated: why]" and "[unknown: why]" through this.
FrameKind kind_by_name(std::string_view name);

// Both throw past their limit.
void check_stack_depth(size_t frames);
void check_stack_count(const Profile& profile);

std::string damage_at(uint64_t offset, std::string_view cause);

// Gives equal processes and threads one row.
class ImportedThreads {
 public:
  explicit ImportedThreads(Profile& profile) : profile_(profile) {}
  ThreadId thread(const Process& process, Thread thread);

 private:
  Profile& profile_;
  absl::flat_hash_map<std::pair<uint32_t, StringId>, ProcessId> processes_;
  absl::flat_hash_map<std::tuple<ProcessId, uint32_t, StringId>, ThreadId> threads_;
};

// The last part of a Unix, DOS or Windows path.
inline std::string_view file_name_in(std::string_view path) {
  return path.substr(path.find_last_of("/\\") + 1);
}

// For a path that an input file gives, which may lead to a FIFO or a device: only a regular file opens.
UniqueFd open_named_file(const std::string& path);
std::optional<MappedFile> map_named_file(const std::string& path);
// Null unless it is a sound ELF file.
std::shared_ptr<const ElfFile> open_named_elf(const std::string& path);

}  // namespace hotline
