#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

namespace hotline {

// The wanted entries of a zip archive. Any other file has none.
class ZipFile {
 public:
  // Other bytes may come before the archive.
  ZipFile(const std::string& path, bool (*is_wanted)(std::string_view name));

  const std::map<std::string, uint64_t>& entries() const { return offsets_; }
  // Nothing if the entry is damaged, or larger than `limit`.
  std::optional<std::string> read(const std::string& name, size_t limit) const;

 private:
  std::unique_ptr<void, int (*)(void*)> zip_;
  std::map<std::string, uint64_t> offsets_;
};

}  // namespace hotline
