#include "runtimes/beam/vm/origins.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <filesystem>

#include "base/text.h"

namespace hotline::beam {
namespace {

// LIBRARY/APPLICATION/ebin/FILE, each ended by a zero byte.
std::string list_modules(const RootDirectory& root, const std::string& library) {
  constexpr size_t kMaxEntries = 1 << 12;
  constexpr size_t kMaxBytes = 8 << 20;
  std::string paths;
  for (const std::string& application : root.list(library, kMaxEntries)) {
    const std::string folder = fmt::format("{}/{}/ebin/", library, application);
    for (const std::string& file : root.list(folder, kMaxEntries))
      paths.append(folder).append(file).push_back('\0');
    if (paths.size() > kMaxBytes) break;
  }
  return paths;
}

}  // namespace

Origins::Origins(const Target& target, const std::vector<std::string>& arguments) : target_(&target) {
  for (size_t i = 1; i < arguments.size(); ++i) {
    const std::string& option = arguments[i - 1];
    const std::filesystem::path path = std::filesystem::path(arguments[i]).lexically_normal();
    if (!path.is_absolute()) continue;
    if (option == "-root") unlisted_.push_back(path / "lib");
    if (option == "RELEASE_LIB") unlisted_.push_back(path);
    if (path.native().ends_with("/elixir/ebin")) unlisted_.push_back(path.parent_path().parent_path());
  }
}

void Origins::list_libraries() {
  for (const std::string& library : std::exchange(unlisted_, {})) {
    const std::string paths = target_->machine->ask(fmt::format("modules of {} in {}", target_->pid, library),
                                                    [&] { return list_modules(*target_->root, library); });
    for (const absl::string_view path : absl::StrSplit(paths, '\0', absl::SkipEmpty())) {
      const size_t folder_size = path.rfind("/ebin/");
      applications_.try_emplace(std::string(base_name({path.data(), path.size()})),
                                path.substr(0, folder_size));
    }
  }
}

std::string Origins::of(const std::string& module, const std::string& source) {
  list_libraries();
  const auto found = applications_.find(module + ".beam");
  if (found == applications_.end()) return source;
  // A module of the user's may have the name of an installed one, and be loaded in its place.
  const std::string_view versioned = base_name(found->second);
  const std::string application = fmt::format("/{}/", versioned.substr(0, versioned.find('-')));
  const bool is_that_one = source.empty() || source.find(application) != source.npos;
  return is_that_one ? fmt::format("{}/ebin/{}", found->second, found->first) : source;
}

// The atom ends with its text, and STRING_EXT follows: the tag 107, and a length in two bytes. A path beyond
// Latin-1 is a list, and is left out.
std::string compiled_source(Bytes compile_info) {
  constexpr std::string_view kKey = "\x06source\x6b";
  const size_t key = as_text(compile_info).rfind(kKey);
  const Bytes size = key == kKey.npos ? Bytes{} : slice(compile_info, key + kKey.size(), 2);
  if (size.empty()) return {};
  std::string path;
  for (const uint8_t code : slice(compile_info, key + kKey.size() + 2, size[0] << 8 | size[1])) {
    if (code >= 0x80) path += static_cast<char>(0xc0 | code >> 6);
    path += static_cast<char>(code < 0x80 ? code : code & 0xbf);
  }
  return path;
}

}  // namespace hotline::beam
