#include "process/image_cache.h"

#include "base/file_time.h"
#include "process/procfs.h"

namespace hotline {
namespace {

constexpr ptrdiff_t kMaxUnusedImages = 64;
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
  const auto known = images_.find(key);
  if (known != images_.end() && is_current(*known->second, target, identity)) return known->second;

  const FoundImage found = search_image(target, mapping, identity, room_for_copies());
  if (found.is_generated_code) return nullptr;
  if (known != images_.end() && !known->second->elf && !found.elf) return known->second;
  // One binary may be told of by inode at one time and by build id at another.
  if (found.elf && !found.elf->build_id().empty() && identity.build_id.empty()) {
    const auto same = images_.find({target.root->identity(), mapping.path, found.elf->build_id(), 0});
    if (same != images_.end() && same->second->elf && !same->second->elf->file().changed())
      return same->second;
  }
  auto image =
      std::make_shared<Image>(Image{.serial = ++last_serial_,
                                    .path = mapping.path,
                                    .build_id = found.elf ? found.elf->build_id() : identity.build_id,
                                    .elf = found.elf,
                                    .why_missing = found.elf ? "" : found.why_missing,
                                    .root = target.root,
                                    .has_debug_file = found.has_debug_file});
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
