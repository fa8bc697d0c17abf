#include "process/image_cache.h"

#include <elf.h>
#include <sys/auxv.h>

#include <algorithm>
#include <system_error>

#include "base/error.h"
#include "base/file_time.h"
#include "process/procfs.h"

namespace hotline {
namespace {

constexpr ptrdiff_t kMaxUnusedImages = 64;
// An open binary keeps its file system from being unmounted, and a deleted one keeps its disk space.
constexpr uint32_t kMaxIdleTrims = 20;
constexpr uint64_t kRoomForCopies = 256 << 20;
constexpr std::string_view kDeletedSuffix = " (deleted)";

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

// Rebuilds the loaded part of a deleted file: no sections, but its unwind tables and its build id.
std::optional<MappedFile> copy_from_memory(const Target& target, const Mapping& mapping, uint64_t room) {
  const std::vector<MapsEntry> maps = read_maps(target.pid);
  const auto ours =
      std::find_if(maps.begin(), maps.end(), [&](auto& each) { return each.start == mapping.start; });
  if (ours == maps.end() || !ours->path.starts_with(mapping.path)) return std::nullopt;
  std::string bytes;
  for (const MapsEntry& part : maps) {
    const uint64_t size = part.end - part.start;
    const uint64_t offset = raw(part.file_offset);
    if (part.path != ours->path || part.inode != ours->inode || !part.readable || part.writable ||
        size > room || offset > room - size) {
      continue;
    }
    bytes.resize(std::max<uint64_t>(bytes.size(), offset + size));
    target.memory.read_prefix(part.start, {reinterpret_cast<uint8_t*>(bytes.data()) + offset, size});
  }
  if (bytes.size() < sizeof(Elf64_Ehdr)) return std::nullopt;
  auto* header = reinterpret_cast<Elf64_Ehdr*>(bytes.data());
  header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
  return MappedFile::from_bytes(std::move(bytes));
}

// An inode's number is soon reused, and an old perf.data has not even that.
bool is_as_recorded(const MappedFile& file, const FileIdentity& identity, const FileOrigin& origin) {
  return !identity.build_id.empty() ||
         (identity.inode != 0 && to_nanoseconds(file.status().st_ctim) <= origin.written_at);
}

// `perf record` keeps the binaries that it sampled, so that they may be rebuilt.
std::optional<MappedFile> perf_cache_copy(const RootDirectory& root, const std::string& build_id) {
  const char* home = std::getenv("HOME");
  if (home == nullptr || build_id.size() <= 2) return std::nullopt;
  return root.map(
      fmt::format("{}/.debug/.build-id/{}/{}/elf", home, build_id.substr(0, 2), build_id.substr(2)));
}

// Tries each place where a mapping's file may be had, until one holds the right file.
class ImageSearch {
 public:
  ImageSearch(const Target& target, const Mapping& mapping, const FileIdentity& identity,
              uint64_t room_for_copy)
      : path_(mapping.path), identity_(identity) {
    if (path_ == "[vdso]") {
      const bool is_this_kernels = target.is_live || !identity.build_id.empty();
      if (is_this_kernels && mapping.start > UINT32_MAX) consider(own_vdso());
      return;
    }
    auto by_path = target.root->map(path_);
    if (!by_path) why_missing = errno == ENOENT ? "it is gone" : std::generic_category().message(errno);
    if (by_path && target.origin && !is_as_recorded(*by_path, identity, *target.origin)) {
      why_missing = "no build id was recorded for it, and it may have changed since";
      return;
    }
    if (consider(std::move(by_path))) return;
    if (target.origin) consider(perf_cache_copy(*target.root, identity.build_id));
    if (!target.is_live) return;
    const std::string process = fmt::format("/proc/{}/", target.pid);
    // The first of these needs root.
    if (consider(map_proc_link(process + fmt::format("map_files/{:x}-{:x}", mapping.start, mapping.end))) ||
        consider(map_proc_link(process + "exe")) || is_memory_file(path_)) {
      return;
    }
    consider(copy_from_memory(target, mapping, room_for_copy));
  }

  std::shared_ptr<const ElfFile> elf;
  bool is_generated_code = false;
  std::string why_missing = "another file has taken its place";

 private:
  bool consider(std::optional<MappedFile> file) {
    if (!file) return false;
    const uint64_t inode = file->status().st_ino;
    const bool by_build_id = !identity_.build_id.empty();
    if (!by_build_id && inode != 0 && identity_.inode != 0 && inode != identity_.inode) return false;
    if (!is_elf(file->bytes())) return is_generated_code = !by_build_id && inode != 0;
    try {
      auto candidate = std::make_shared<const ElfFile>(std::move(*file), path_);
      if (by_build_id && candidate->build_id() != identity_.build_id) return false;
      elf = std::move(candidate);
    } catch (const Error&) {
      why_missing = "its ELF headers are damaged";
    }
    return elf != nullptr;
  }

  const std::string& path_;
  const FileIdentity& identity_;
};

// Without a build id, only the file's own status tells that it was not rewritten.
bool is_current(const Image& image, const Target& target, const FileIdentity& identity) {
  if (!image.elf || image.elf->file().changed()) return !image.elf && !target.is_live;
  if (!identity.build_id.empty() || !target.is_live) return true;
  const struct stat& then = image.elf->file().status();
  struct stat now {};
  const UniqueFd fd = target.root->open_regular(image.path);
  return !fd || fstat(fd.get(), &now) != 0 || now.st_ino != then.st_ino ||
         (now.st_size == then.st_size && now.st_mtim.tv_sec == then.st_mtim.tv_sec &&
          now.st_mtim.tv_nsec == then.st_mtim.tv_nsec);
}

}  // namespace

void ImageCache::resolve(const Target& target, Mapping& mapping, const FileIdentity& identity) {
  if (mapping.path.ends_with(kDeletedSuffix))
    mapping.path.resize(mapping.path.size() - kDeletedSuffix.size());
  if (mapping.uncertain || (!mapping.path.starts_with('/') && mapping.path != "[vdso]")) return;
  mapping.image = find_or_open(target, mapping, identity);
  if (!mapping.image) return;
  const auto address =
      mapping.image->elf ? mapping.image->elf->code_address(mapping.file_offset) : std::nullopt;
  if (mapping.image->elf && !address) mapping.image = nullptr;  // Not loaded as its headers say.
  mapping.bias = mapping.start - (address ? raw(*address) : raw(mapping.file_offset));
}

std::shared_ptr<Image> ImageCache::find_or_open(const Target& target, const Mapping& mapping,
                                                const FileIdentity& identity) {
  const Key key{target.root->identity(), mapping.path, identity.build_id, identity.inode};
  const auto known = images_.find(key);
  if (known != images_.end() && is_current(*known->second, target, identity)) return known->second;

  ImageSearch search(target, mapping, identity, room_for_copies());
  if (search.is_generated_code || (!search.elf && is_memory_file(mapping.path))) return nullptr;
  if (known != images_.end() && !known->second->elf && !search.elf) return known->second;
  // One binary may be told of by inode at one time and by build id at another.
  if (search.elf && !search.elf->build_id().empty() && identity.build_id.empty()) {
    const auto same = images_.find({target.root->identity(), mapping.path, search.elf->build_id(), 0});
    if (same != images_.end() && same->second->elf && !same->second->elf->file().changed())
      return same->second;
  }
  auto image =
      std::make_shared<Image>(Image{.serial = ++last_serial_,
                                    .path = mapping.path,
                                    .build_id = search.elf ? search.elf->build_id() : identity.build_id,
                                    .elf = search.elf,
                                    .why_missing = search.elf ? "" : search.why_missing,
                                    .root = target.root});
  const bool has_build_id = image->elf && !image->build_id.empty();
  return images_[has_build_id && identity.build_id.empty()
                     ? Key{target.root->identity(), mapping.path, image->build_id, 0}
                     : key] = image;
}

void ImageCache::trim() {
  ptrdiff_t unused = 0;
  for (const auto& [key, image] : images_) {
    image->idle_trims = image.use_count() == 1 ? image->idle_trims + 1 : 0;
    unused += image->idle_trims != 0;
  }
  const uint32_t patience = unused > kMaxUnusedImages ? 0 : kMaxIdleTrims;
  std::erase_if(images_, [&](const auto& entry) { return entry.second->idle_trims > patience; });
}

uint64_t ImageCache::room_for_copies() const {
  uint64_t used = 0;
  for (const auto& [key, image] : images_) {
    if (image->elf && image->elf->file().status().st_ino == 0) used += image->elf->file().bytes().size();
  }
  return kRoomForCopies - std::min(used, kRoomForCopies);
}

}  // namespace hotline
