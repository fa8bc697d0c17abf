#include "process/image_cache.h"

#include <algorithm>

#include "base/file_time.h"
#include "process/procfs.h"
#include "process/same_bytes.h"

namespace hotline {
namespace {

constexpr size_t kMaxUnusedImages = 64;
// About 10 ms of the sampling thread's time. The namer compares larger copies.
constexpr uint64_t kMostComparedBytes = 32 << 20;
constexpr size_t kMostKeysForEachImage = 256;
constexpr size_t kMostFailuresBetweenTrims = 64;
// An open binary keeps its file system from being unmounted, and a deleted one keeps its disk space.
constexpr uint32_t kMaxIdleTrims = 20;
constexpr uint64_t kRoomForCopies = 256 << 20;

// Without a build id, only the file's own status tells that it was not rewritten.
bool is_current(const Image& image, const Target& target, const FileIdentity& identity) {
  if (!image.elf || image.elf->file().changed()) return !image.elf && !target.is_live;
  if (!identity.build_id.empty() || !target.is_live) return true;
  const struct stat& then = image.elf->file().status();
  struct stat now {};
  const UniqueFd fd = target.root->open_regular(image.path);
  return !fd || fstat(fd.get(), &now) != 0 || now.st_ino != then.st_ino || !was_written_between(then, now);
}

uint64_t size_of_copy(const Image& image) {
  return image.elf && image.elf->file().status().st_ino == 0 ? image.elf->file().bytes().size() : 0;
}

}  // namespace

void ImageCache::resolve(const Target& target, Mapping& mapping, const FileIdentity& identity) {
  mapping.path.resize(without_deleted(mapping.path).size());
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
  const Key key{target.root->identity(), mapping.path, identity.build_id,
                identity.inode ^ uint64_t{identity.inode_generation} << 32};
  const auto entry = known_.find(key);
  auto image = entry != known_.end() ? entry->second.lock() : nullptr;
  if (image && is_current(*image, target, identity)) return image;
  if (const auto tried = without_binary_.find({target.pid, key}); tried != without_binary_.end())
    return tried->second;

  // Each try at a copy reads all of the process's mappings.
  const bool may_copy = without_binary_.size() < kMostFailuresBetweenTrims;
  const FoundImage found = search_image(
      target, mapping, identity, may_copy ? kRoomForCopies - std::min(copied_bytes_, kRoomForCopies) : 0);
  if (found.is_generated_code) return without_binary_[{target.pid, key}] = nullptr;
  if (found.elf || !image || image->elf) image = adopt(target, mapping.path, identity, found);
  if (!image->elf) without_binary_[{target.pid, key}] = image;
  // An inode's number may be another file's by its next mapping, and a build id cannot.
  const bool has_build_id = image->elf && !image->build_id.empty();
  known_[has_build_id ? Key{target.root->identity(), mapping.path, image->build_id, 0} : key] = image;
  return image;
}

std::shared_ptr<Image> ImageCache::adopt(const Target& target, const std::string& path,
                                         const FileIdentity& identity, const FoundImage& found) {
  for (auto [each, end] = open_.equal_range(path); found.elf && each != end; ++each) {
    const Image& twin = *each->second.image;
    if (twin.elf && is_same_build(*twin.elf, *found.elf) && twin.has_debug_file == found.has_debug_file &&
        twin.is_readable() && has_same_bytes(twin.elf->file(), found.elf->file(), kMostComparedBytes))
      return each->second.image;
  }
  auto image =
      std::make_shared<Image>(Image{.serial = ++last_serial_,
                                    .path = path,
                                    .build_id = found.elf ? found.elf->build_id() : identity.build_id,
                                    .elf = found.elf,
                                    .why_missing = found.elf ? "" : found.why_missing,
                                    .root = target.root,
                                    .has_debug_file = found.has_debug_file});
  copied_bytes_ += size_of_copy(*image);
  open_.emplace(path, Open{image});
  return image;
}

void ImageCache::trim() {
  without_binary_.clear();
  std::vector<decltype(open_)::iterator> unused;
  for (auto each = open_.begin(); each != open_.end(); ++each) {
    Open& open = each->second;
    open.idle_trims = open.image.use_count() == 1 ? open.idle_trims + 1 : 0;
    if (open.idle_trims != 0) unused.push_back(each);
  }
  std::ranges::stable_sort(unused, {}, [](const auto& each) { return each->second.idle_trims; });
  for (size_t i = 0; i < unused.size(); ++i) {
    if (i < kMaxUnusedImages && unused[i]->second.idle_trims <= kMaxIdleTrims) continue;
    copied_bytes_ -= size_of_copy(*unused[i]->second.image);
    open_.erase(unused[i]);
  }
  // Each sandbox that ever ran has left its own keys for the same few images.
  if (known_.size() > kMostKeysForEachImage * open_.size()) known_.clear();
  std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
}

}  // namespace hotline
