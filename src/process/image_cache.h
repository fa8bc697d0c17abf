#pragma once

#include <map>
#include <tuple>

#include "process/image_search.h"

namespace hotline {

// Gives all mappings of one binary the same Image, in whatever namespace they are.
class ImageCache {
 public:
  // Sets the mapping's image and bias, unless it holds generated code.
  void resolve(const Target& target, Mapping& mapping, const FileIdentity& identity);
  // Closes binaries that no process maps any more, after a while or once there are many.
  void trim();

 private:
  // A root, a path, and a build id or an inode.
  using Key = std::tuple<std::pair<uint64_t, uint64_t>, std::string, std::string, uint64_t>;
  struct Open {
    std::shared_ptr<Image> image;
    uint32_t idle_trims = 0;
  };

  std::shared_ptr<Image> find_or_open(const Target& target, const Mapping& mapping,
                                      const FileIdentity& identity);
  std::shared_ptr<Image> adopt(const Target& target, const std::string& path, const FileIdentity& identity,
                               const FoundImage& found);

  std::multimap<std::string, Open> open_;  // By path.
  std::map<Key, std::weak_ptr<Image>> known_;
  // Since the last trim(), by pid: one file may be mapped thousands of times.
  std::map<std::pair<uint32_t, Key>, std::shared_ptr<Image>> without_binary_;
  // Of deleted binaries that could be had only from their process's memory.
  uint64_t copied_bytes_ = 0;
  uint32_t last_serial_ = 0;
};

}  // namespace hotline
