#include "binary/debug_files.h"

#include <absl/strings/escaping.h>
#include <elf.h>
#include <fcntl.h>
#include <libdeflate.h>

#include <filesystem>

#include "base/text.h"
#include "binary/downloads.h"
#include "binary/dwarf/forms.h"
#include "binary/section_content.h"

namespace hotline {
namespace {

constexpr const char* kDebugRoot = "/usr/lib/debug";
constexpr size_t kLongestBuildId = 128;
constexpr size_t kMaxDebugFileNotes = 16;

std::optional<MappedFile> map_if_regular(UniqueFd fd, const std::string& path) {
  // The size rules out /proc, where reading a "regular" file can block or consume it.
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
    return std::nullopt;
  try {
    return MappedFile(std::move(fd), path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<MappedFile> map_local_file(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  return map_if_regular(UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)), path);
}

struct DebugLink {
  std::string name;
  std::string identity;  // Of a supplement, in hexadecimal.
  uint32_t checksum = 0;
};

// Each of these gives an empty link if its section is missing or cut.
template <typename Parse>
DebugLink read_link(const ElfFile& elf, std::string_view section, Parse parse) {
  try {
    const SectionContent content = read_section(elf, section);
    return content.bytes.empty() ? DebugLink{} : parse(ByteReader(content.bytes));
  } catch (const Error&) {
    return {};
  }
}

DebugLink read_debug_link(const ElfFile& elf) {
  return read_link(elf, ".gnu_debuglink", [](ByteReader reader) {
    const std::string name(base_name(reader.c_string()));
    reader.skip(-reader.offset() % 4);
    return DebugLink{.name = name, .checksum = reader.u32()};
  });
}

DebugLink read_gnu_supplement_link(const ElfFile& elf) {
  return read_link(elf, ".gnu_debugaltlink", [](ByteReader reader) {
    return DebugLink{std::string(reader.c_string()),
                     absl::BytesToHexString(std::string(as_text(reader.rest())))};
  });
}

// DWARF 5, section 7.3.6. The supplement has this section too, with the same identity and no name.
DebugLink read_standard_supplement_link(const ElfFile& elf) {
  return read_link(elf, ".debug_sup", [](ByteReader reader) {
    reader.skip(3);  // Version, and whether this is the supplement.
    return DebugLink{std::string(reader.c_string()),
                     absl::BytesToHexString(std::string(as_text(reader.take(dwarf::read_uleb(reader)))))};
  });
}

}  // namespace

std::string debug_path_of(const std::string& build_id) {
  if (build_id.size() <= 2 || build_id.size() > kLongestBuildId) return {};
  return fmt::format("{}/.build-id/{}/{}.debug", kDebugRoot, build_id.substr(0, 2), build_id.substr(2));
}

void DebugFiles::note(std::string message) {
  if (notes_.size() < kMaxDebugFileNotes &&
      std::find(notes_.begin(), notes_.end(), message) == notes_.end()) {
    notes_.push_back(std::move(message));
  }
}

DebugFiles::File DebugFiles::parse(std::optional<MappedFile> file, const std::string& path) {
  if (!file) return nullptr;
  try {
    auto elf = std::make_shared<const ElfFile>(std::move(*file), path);
    elf->check_whole();
    return elf;
  } catch (const Error& error) {
    note(error.what());
    return nullptr;
  }
}

DebugFiles::File DebugFiles::open(const std::string& path) {
  return parse(opener_ ? opener_(path) : map_local_file(path), path);
}

std::string DebugFiles::folder_of(const ElfFile& file) const {
  std::error_code error;
  std::string path = opener_ ? file.path() : std::filesystem::canonical(file.path(), error).string();
  if (error) path = file.path();
  return path.substr(0, path.rfind('/') + 1);
}

DebugFiles::File DebugFiles::find(const ElfFile& owner, const std::string& build_id,
                                  const std::vector<std::string>& paths, const Check& belongs) {
  File found;
  std::string stranger;
  const auto accept = [&](File file) {
    if (!file) return false;
    // A debuglink may bear the name of the binary itself.
    const struct stat& status = file->file().status();
    if (status.st_ino != 0 && status.st_ino == owner.file().status().st_ino &&
        status.st_dev == owner.file().status().st_dev) {
      return false;
    }
    if (!belongs(*file)) {
      stranger = file->path();
      return false;
    }
    found = std::move(file);
    return true;
  };
  const bool has_id = !debug_path_of(build_id).empty();
  if (has_id) {
    const std::string path = debug_path_of(build_id);
    if (accept(open(path)) || (opener_ && accept(parse(map_local_file(path), path)))) return found;
  }
  for (const std::string& path : paths) {
    if (accept(open(path))) return found;
  }
  const auto is_downloaded = [&] {
    return accept(parse(downloads::cached(build_id), "debuginfod's file for " + build_id));
  };
  if (has_id && is_downloaded()) return found;
  if (has_id && downloads::is_worth_asking(build_id)) {
    if (!waits_for_downloads_) {
      wanted_download_ = build_id;
      return nullptr;
    }
    std::string problem = downloads::fetch_in_foreground(build_id, std::string(base_name(owner.path())));
    if (!problem.empty()) note(std::move(problem));
    if (is_downloaded()) return found;
  }
  if (!stranger.empty()) {
    note(fmt::format("{} is from another build of {}, so it is not used; install the matching debug file",
                     stranger, owner.path()));
  }
  return nullptr;
}

DebugFiles::File DebugFiles::debug_file_of(const ElfFile& binary) {
  const DebugLink link = read_debug_link(binary);
  std::vector<std::string> paths;
  if (!link.name.empty()) {
    const std::string folder = folder_of(binary);
    paths = {folder + link.name, folder + ".debug/" + link.name, kDebugRoot + folder + link.name};
  }
  return find(binary, binary.build_id(), paths, [&](const ElfFile& file) {
    if (!binary.build_id().empty() && !file.build_id().empty()) return file.build_id() == binary.build_id();
    const Bytes bytes = file.file().bytes();
    return !link.name.empty() && libdeflate_crc32(0, bytes.data(), bytes.size()) == link.checksum;
  });
}

DebugFiles::File DebugFiles::supplement_of(const ElfFile& debug_file) {
  DebugLink link = read_gnu_supplement_link(debug_file);
  if (link.name.empty()) link = read_standard_supplement_link(debug_file);
  if (link.name.empty() || link.identity.empty()) return nullptr;
  const std::string folder = folder_of(debug_file);
  const std::vector<std::string> paths = {link.name.starts_with('/') ? link.name : folder + link.name,
                                          folder + std::string(base_name(link.name))};
  File found = find(debug_file, link.identity, paths, [&](const ElfFile& file) {
    return file.build_id() == link.identity || read_standard_supplement_link(file).identity == link.identity;
  });
  if (!found) {
    note(fmt::format("{} needs {}, which is missing, so some functions have no name; install it too",
                     debug_file.path(), link.name));
  }
  return found;
}

}  // namespace hotline
