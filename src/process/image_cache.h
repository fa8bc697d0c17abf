#pragma once

#include <map>
#include <tuple>

#include "process/image_search.h"

namespace hotline {

// Gives all mappings of one binary the same Image.
class ImageCache {
 public:
  // Sets the mapping's image and bias, unless it holds generated code.
  void resolve(const Target& target, Mapping& mapping, const FileIdentity& identity);
  // Closes binaries that no process maps any more, after a while or once there are many.
  void trim();

 private:
  using Key = std::tuple<std::pair<uint64_t, uint64_t>, std::string, std::string, uint64_t>;

  std::shared_ptr<Image> find_or_open(const Target& target, const Mapping& mapping,
                                      const FileIdentity& identity);

  // What is left for deleted binaries that can be had only from their process's memory.
  uint64_t room_for_copies() const;

  std::map<Key, std::shared_ptr<Image>> images_;
  uint32_t last_serial_ = 0;
};

}  // namespace hotline
