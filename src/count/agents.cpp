#include "count/agents.h"

#include <absl/strings/str_split.h>
#include <re2/re2.h>
#include <sys/stat.h>

#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "formats/counts/wire.h"

namespace hotline::count {
namespace {

namespace fs = std::filesystem;

// Whatever would end a path in JAVA_TOOL_OPTIONS, -agentpath, PHP_INI_SCAN_DIR or an ini file.
bool is_awkward(const std::string& path) { return path.find_first_of("\"'=:$\\\n") != std::string::npos; }

fs::path plain_temporary_parent() {
  fs::path parent = temporary_parent();
  if (is_awkward(parent))
    fail("the JVM and PHP cannot be told the path {}; set TMPDIR to a plainer one", parent.string());
  return parent;
}

bool anyone_can_read(const fs::path& libraries) {
  return anyone_can_enter(libraries) &&
         std::ranges::all_of(fs::directory_iterator(libraries), [](const fs::path& library) {
           return (fs::status(library).permissions() & fs::perms::others_read) != fs::perms::none;
         });
}

// A script of the same name may do anything with an option, so only a binary gets one.
bool is_binary(const Launch& launch) {
  const std::string& program = launch.arguments.front();
  const auto path = launch.environment.find("PATH");
  std::vector<std::string> candidates{program};
  if (program.find('/') == std::string::npos && path != launch.environment.end()) {
    candidates = absl::StrSplit(path->second, ':');
    for (std::string& folder : candidates) folder = fs::path(folder) / program;
  }
  const auto found = std::ranges::find_if(
      candidates, [](const std::string& each) { return access(each.c_str(), X_OK) == 0; });
  std::string magic(4, 0);
  return found != candidates.end() && fs::is_regular_file(*found) &&
         std::ifstream(*found).read(magic.data(), magic.size()) && magic == "\177ELF";
}

}  // namespace

Agents::Agents(const std::optional<User>& user, const std::string& hints)
    : folder_(plain_temporary_parent(), "hotline-count"),
      libraries_(find_agents(folder_)),
      results_(folder_.path + "/results/") {
  // Only root's command can become another user. The others use the libraries in place, where a JVM that
  // starts after we have ended still finds them.
  if (is_awkward(libraries_) || (geteuid() == 0 && !anyone_can_read(libraries_))) copy_libraries();
  write_for_all(folder_.path + "/hotline.ini", fmt::format("zend_extension=\"{}\"\n", php_extension()));
  if (mkdir(results_.c_str(), 0700) != 0) fail_errno("cannot create {}", results_);
  write_for_all(results_ + kHintsFile, hints);
  if ((user && chown(results_.c_str(), user->uid, user->gid) != 0) ||
      chmod(folder_.path.c_str(), 0755) != 0) {
    fail_errno("cannot create {}", results_);
  }
}

void Agents::copy_libraries() {
  if (libraries_ == folder_.path) return;
  refuse_noexec(folder_.path);
  for (const fs::path& library : fs::directory_iterator(libraries_)) {
    const fs::path copy = folder_.path / library.filename();
    fs::copy_file(library, copy);
    fs::permissions(copy, fs::perms::others_read | fs::perms::group_read, fs::perm_options::add);
  }
  libraries_ = folder_.path;
}

void Agents::preload(Launch& launch) const {
  // LD_PRELOAD has no way to quote a space.
  const bool needs_search = libraries_.string().find(' ') != std::string::npos;
  if (needs_search) append_to(launch.environment["LD_LIBRARY_PATH"], ':', libraries_);
  append_to(launch.environment["LD_PRELOAD"], ':',
            (needs_search ? fs::path() : libraries_) / kPreloadedLibrary);
  allow_preloading(launch);
}

void Agents::add_to(Launch& launch) const {
  // For a program that embeds a JVM. Java's own launchers get the option from the preloaded library.
  if (can_count_java())
    append_to(launch.environment["JAVA_TOOL_OPTIONS"], ' ',
              fmt::format("\"-agentpath:{}={}\"", jvm_agent(), results_));

  launch.environment[kFolderVariable] = results_;
  preload(launch);
  // The order of a set of strings decides much of what a program does.
  launch.environment.try_emplace("PYTHONHASHSEED", "1");
  // An empty element stands for PHP's own folder, and an empty list for none.
  const auto [folders, was_unset] = launch.environment.try_emplace("PHP_INI_SCAN_DIR", ":" + folder_.path);
  if (!was_unset) append_to(folders->second, ':', folder_.path);
  // With -n it reads no folder.
  if (RE2::FullMatch(std::string(base_name(launch.arguments.front())), R"(php(-cgi|-fpm)?[0-9.]*)") &&
      is_binary(launch))
    launch.arguments.insert(launch.arguments.begin() + 1, "-dzend_extension=" + php_extension());
}

}  // namespace hotline::count
