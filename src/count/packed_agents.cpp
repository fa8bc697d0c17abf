#include "count/packed_agents.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "count/readable_file.h"
#include "report/source/zip_file.h"

namespace hotline::count {
namespace {

// Its name can be guessed, so someone else may have made it.
bool claim_folder(const std::filesystem::path& folder) {
  mkdir(folder.c_str(), 0700);
  const UniqueFd fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  return fd && fstat(fd.get(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 && fchmod(fd.get(), 0755) == 0;
}

}  // namespace

std::optional<std::filesystem::path> unpack_agents(const std::filesystem::path& temporary) {
  constexpr size_t kLargestAgent = 64 << 20;
  const ZipFile archive("/proc/self/exe", [](std::string_view name) {
    return name.starts_with("agents/") && !name.ends_with('/');
  });
  if (archive.entries().empty()) return std::nullopt;
  size_t build = 0;
  for (const auto& [name, offset] : archive.entries()) {
    const std::optional<std::string> bytes = archive.read(name, kLargestAgent);
    if (!bytes) fail("this copy of Hotline is damaged; copy it again");
    build = build * 31 + std::hash<std::string>()(*bytes);
    write_for_all(temporary / base_name(name), *bytes);
  }

  // They outlast us, because a JVM that the command starts later would fail without its agent.
  auto lasting = temporary.parent_path() / fmt::format("hotline-agents-{}-{:x}", geteuid(), build);
  if (!claim_folder(lasting)) return temporary;
  for (const auto& [name, offset] : archive.entries())
    std::filesystem::rename(temporary / base_name(name), lasting / base_name(name));
  return lasting;
}

}  // namespace hotline::count
