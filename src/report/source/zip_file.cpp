#include "report/source/zip_file.h"

#include <minizip/unzip.h>

namespace hotline {

ZipFile::ZipFile(const std::string& path, bool (*is_wanted)(std::string_view name))
    : zip_(unzOpen64(path.c_str()), unzClose) {
  constexpr size_t kMostEntries = 500'000;
  int status = zip_ ? unzGoToFirstFile(zip_.get()) : UNZ_ERRNO;
  for (size_t seen = 0; status == UNZ_OK && seen < kMostEntries; ++seen) {
    char name[1024] = {};
    unzGetCurrentFileInfo64(zip_.get(), nullptr, name, sizeof name - 1, nullptr, 0, nullptr, 0);
    if (is_wanted(name)) offsets_[name] = unzGetOffset64(zip_.get());
    status = unzGoToNextFile(zip_.get());
  }
}

std::optional<std::string> ZipFile::read(const std::string& name, size_t limit) const {
  unz_file_info64 info{};
  if (unzSetOffset64(zip_.get(), offsets_.at(name)) != UNZ_OK ||
      unzGetCurrentFileInfo64(zip_.get(), &info, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK ||
      info.uncompressed_size > limit || unzOpenCurrentFile(zip_.get()) != UNZ_OK) {
    return std::nullopt;
  }
  std::string bytes(info.uncompressed_size, '\0');
  const int size = unzReadCurrentFile(zip_.get(), bytes.data(), bytes.size());
  const bool is_intact = unzCloseCurrentFile(zip_.get()) == UNZ_OK;
  return is_intact && static_cast<size_t>(size) == bytes.size() ? std::optional(bytes) : std::nullopt;
}

}  // namespace hotline
