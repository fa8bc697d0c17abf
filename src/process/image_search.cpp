#include "process/image_search.h"

#include <elf.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <system_error>

#include "base/error.h"
#include "base/file_time.h"
#include "binary/debug_files.h"
#include "process/binary_from_memory.h"

namespace hotline {
namespace {

// Shared anonymous memory has a path, but no file that anyone could open.
bool is_memory_file(std::string_view path) {
  return path.starts_with("/memfd:") || path.starts_with("/dev/zero") || path.starts_with("/SYSV") ||
         path.starts_with("/anon_hugepage");
}

// Every 64-bit process has the same vDSO, so ours will do.
MappedFile own_vdso() {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return MappedFile::from_bytes({});
  return MappedFile::from_bytes({reinterpret_cast<const char*>(header),
                                 header->e_shoff + size_t{header->e_shnum} * header->e_shentsize});
}

// 0 on a file system that does not tell.
uint32_t inode_generation(const RootDirectory& root, const std::string& path) {
  const UniqueFd fd = root.open_regular(path);
  uint64_t generation = 0;
  return fd && ioctl(fd.get(), FS_IOC_GETVERSION, &generation) == 0 ? generation : 0;
}

// A copy of perf.data has a later date than the recording, so the mapping's own time bounds it as well.
Nanoseconds latest_date_of(const Mapping& mapping, const FileOrigin& origin) {
  if (mapping.time == 0) return origin.written_at;
  const Nanoseconds drift = 2 * kSecond + mapping.time / 2000;  // NTP slews by at most 0.05%, and perf's not.
  return std::min(origin.written_at, origin.wall_clock_offset + mapping.time + drift);
}

// An inode's number is soon reused, and an old perf.data has not even that.
bool is_as_recorded(const MappedFile& file, const Target& target, const Mapping& mapping,
                    const FileIdentity& identity) {
  if (!identity.build_id.empty()) return true;
  const uint32_t generation =
      identity.inode_generation == 0 ? 0 : inode_generation(*target.root, mapping.path);
  if (identity.inode == 0 || (generation != 0 && generation != identity.inode_generation)) return false;
  // Any later `perf record` may link the file into its cache, which counts as a change of status.
  const bool was_linked = generation != 0 && file.status().st_nlink > 1;
  return to_nanoseconds(was_linked ? file.status().st_mtim : file.status().st_ctim) <=
         latest_date_of(mapping, *target.origin);
}

// `perf record` keeps the binaries that it sampled, so that they may be rebuilt.
std::optional<MappedFile> perf_cache_copy(const RootDirectory& root, const std::string& build_id) {
  const char* home = std::getenv("HOME");
  if (home == nullptr || build_id.size() <= 2) return std::nullopt;
  return root.map(
      fmt::format("{}/.debug/.build-id/{}/{}/elf", home, build_id.substr(0, 2), build_id.substr(2)));
}

// True if `file` settles what the mapping holds.
bool consider(std::optional<MappedFile> file, const Mapping& mapping, const FileIdentity& identity,
              FoundImage& found) {
  if (!file) return false;
  const uint64_t inode = file->status().st_ino;
  const bool by_build_id = !identity.build_id.empty();
  if (!by_build_id && inode != 0 && identity.inode != 0 && inode != identity.inode) return false;
  if (!is_elf(file->bytes())) return found.is_generated_code = !by_build_id && inode != 0;
  try {
    auto candidate = std::make_shared<const ElfFile>(std::move(*file), mapping.path);
    if (by_build_id && candidate->build_id() != identity.build_id) return false;
    found.elf = std::move(candidate);
  } catch (const Error&) {
    found.why_missing = "its ELF headers are damaged";
  }
  return found.elf != nullptr;
}

// The kernel's own links reach a file that was deleted. The first needs root.
std::vector<std::string> proc_links(uint32_t pid, const Mapping& mapping) {
  return {fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, mapping.start, mapping.end),
          fmt::format("/proc/{}/exe", pid)};
}

FoundImage search_live(const Target& target, const Mapping& mapping, const FileIdentity& identity,
                       uint64_t room_for_copy) {
  FoundImage found;
  const auto is_it = [&](std::optional<MappedFile> file) {
    return consider(std::move(file), mapping, identity, found);
  };
  if (mapping.path == "[vdso]") {
    const bool is_this_kernels = target.is_live || !identity.build_id.empty();
    if (is_this_kernels && mapping.start > UINT32_MAX) is_it(own_vdso());
    return found;
  }

  auto by_path = target.root->map(mapping.path);
  if (!by_path) found.why_missing = errno == ENOENT ? "it is gone" : std::generic_category().message(errno);
  if (by_path && target.origin && !is_as_recorded(*by_path, target, mapping, identity)) {
    return {.why_missing = "no build id was recorded for it, and it may have changed since"};
  }
  if (is_it(std::move(by_path))) return found;
  if (target.origin && is_it(perf_cache_copy(*target.root, identity.build_id))) return found;
  for (const std::string& link : proc_links(target.pid, mapping)) {
    if (target.is_live && is_it(map_proc_link(link))) return found;
  }
  if (is_memory_file(mapping.path)) return {.is_generated_code = true};
  if (target.is_live && room_for_copy != 0) is_it(binary_from_memory(target, mapping, room_for_copy));
  return found;
}

}  // namespace

FoundImage search_image(const Target& target, const Mapping& mapping, const FileIdentity& identity,
                        uint64_t room_for_copy) {
  const std::string question = fmt::format("{} {} {}", mapping.path, identity.build_id, identity.inode);
  return target.machine->ask_for_image(question, [&] {
    FoundImage found = search_live(target, mapping, identity, room_for_copy);
    found.has_debug_file = found.elf && target.root->open_regular(debug_path_of(found.elf->build_id()));
    return found;
  });
}

}  // namespace hotline
