#include "preload/agent_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "report/source/zip_file.h"

namespace hotline {
namespace {

namespace fs = std::filesystem;

// Its name can be guessed, so someone else may have made it.
bool claim_folder(const fs::path& folder) {
  mkdir(folder.c_str(), 0700);
  const UniqueFd fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  return fd && fstat(fd.get(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 && fchmod(fd.get(), 0755) == 0;
}

// The packed file ends in a zip archive that holds the agents. Nothing if the program is not that file.
std::optional<fs::path> unpack_agents(const TemporaryFolder& temporary) {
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
    write_for_all(fs::path(temporary.path) / base_name(name), *bytes);
  }
  // A JVM that the command starts later would fail without its agent.
  return make_lasting(temporary, "agents", build);
}

}  // namespace

fs::path temporary_parent() {
  const char* parent = std::getenv("TMPDIR");
  return fs::absolute(parent != nullptr && parent[0] != 0 ? parent : "/tmp");
}

TemporaryFolder::TemporaryFolder(const fs::path& parent, const std::string& prefix)
    : path(parent / (prefix + "-XXXXXX")) {
  if (mkdtemp(path.data()) == nullptr)
    fail_errno("cannot create {} (set TMPDIR to use another folder)", path);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

fs::path find_agents(const TemporaryFolder& temporary) {
  if (const auto unpacked = unpack_agents(temporary)) {
    refuse_noexec(temporary.path);
    return *unpacked;
  }
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  std::error_code ignored;
  for (const fs::path& libraries : {folder / "lib/hotline", folder.parent_path() / "lib/hotline"}) {
    if (fs::is_directory(libraries, ignored)) return libraries;
  }
  fail(
      "cannot find the agents in {}/lib/hotline or one level up; keep that folder with the program, "
      "where you may read it",
      folder.string());
}

fs::path make_lasting(const TemporaryFolder& temporary, std::string_view kind, size_t build) {
  auto lasting =
      fs::path(temporary.path).parent_path() / fmt::format("hotline-{}-{}-{:x}", kind, geteuid(), build);
  if (!claim_folder(lasting)) return temporary.path;
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(temporary.path), {}))
    fs::rename(file, lasting / file.filename());
  return lasting;
}

bool is_noexec(const fs::path& folder) {
  struct statvfs mount {};
  return statvfs(folder.c_str(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) != 0;
}

void refuse_noexec(const fs::path& folder) {
  if (is_noexec(folder)) {
    fail("cannot load the agents from {}, which is mounted noexec; set TMPDIR to another folder",
         folder.string());
  }
}

bool anyone_can_enter(const fs::path& folder) {
  for (fs::path step = folder; step.has_relative_path(); step = step.parent_path()) {
    if ((fs::status(step).permissions() & fs::perms::others_exec) == fs::perms::none) return false;
  }
  return true;
}

void write_for_all(const std::string& path, std::string_view content) {
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file || fchmod(file.get(), 0644) != 0) fail_errno("cannot create {}", path);
  write_all(file.get(), content, path);
}

void append_to(std::string& list, char separator, const std::string& item) {
  list += list.empty() ? item : separator + item;
}

void allow_preloading(Launch& launch) {
  append_to(launch.environment["ASAN_OPTIONS"], ':', "verify_asan_link_order=0");
}

}  // namespace hotline
