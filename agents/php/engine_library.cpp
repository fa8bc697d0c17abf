#include "php/engine_library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <climits>
#include <vector>

#include "base/embedded.h"
#include "base/error.h"
#include "base/files.h"
#include "base/unique_fd.h"

HOTLINE_EMBEDDED(php_engine_header)
HOTLINE_EMBEDDED(php_engine_source)

// PHP's own process runs the compiler, before any script: only it knows which PHP it is, and what it compiles
// and loads then has no more rights than it has itself.

namespace hotline::php {
namespace {

constexpr int kOldestApi = 320190902;  // PHP 7.4.

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

std::string path_of(const UniqueFd& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

// Null unless it is there, and fits.
const php_engine* open_engine(const std::string& path, const Build& build) {
  void* library = dlopen(path.c_str(), RTLD_LAZY);
  const auto* engine =
      static_cast<const php_engine*>(library != nullptr ? dlsym(library, "hotline_php_engine") : nullptr);
  if (engine != nullptr && engine->build_id == build.id) return engine;
  if (library != nullptr) dlclose(library);
  return nullptr;
}

std::string path_beside_us(const Build& build) {
  Dl_info self{};
  dladdr(&kOldestApi, &self);
  return fmt::format("{}/libhotline-php-{}{}.so", folder_of(self.dli_fname), build.api_number,
                     build.is_thread_safe() ? "-zts" : "");
}

bool is_ours_alone(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// A folder in which no other user can have put anything. It is reached through its descriptor, so it does not
// matter who may rename the folders above it. The compiler inherits that.
class PrivateFolder {
 public:
  explicit PrivateFolder(const std::string& path) : fd_(open(path.c_str(), O_RDONLY | O_DIRECTORY)) {
    struct stat status {};
    if (fstat(fd_.get(), &status) != 0 || !is_ours_alone(status) || access(this->path().c_str(), W_OK) != 0)
      fd_ = {};
  }

  explicit operator bool() const { return static_cast<bool>(fd_); }
  std::string path() const { return path_of(fd_); }

 private:
  UniqueFd fd_;
};

// Under sudo the variables may name another's home, where nothing is made.
std::string make_cache() {
  const auto make_in_own_folder = [](const std::string& path) {
    struct stat parent {};
    if (stat(folder_of(path).c_str(), &parent) == 0 && parent.st_uid == geteuid()) mkdir(path.c_str(), 0700);
    return path;
  };
  std::string caches = variable("XDG_CACHE_HOME");
  if (!caches.starts_with('/')) caches = variable("HOME") + "/.cache";
  return make_in_own_folder(make_in_own_folder(caches) + "/hotline");
}

// The program, or the library, that PHP is in.
std::string php_path() {
  Dl_info php{};
  Dl_info program{};
  dladdr(dlsym(RTLD_DEFAULT, "execute_ex"), &php);
  dladdr(reinterpret_cast<const void*>(getauxval(AT_PHDR)), &program);
  const UniqueFd file(open(php.dli_fbase == program.dli_fbase ? "/proc/self/exe" : php.dli_fname, O_PATH));
  char path[PATH_MAX] = "";
  std::ignore = readlink(path_of(file).c_str(), path, sizeof path - 1);
  return path;
}

bool are_headers_of(const std::string& folder, const Build& build) {
  const auto has = [&](const char* file, const std::string& text) {
    return read_file(folder + file).value_or("").find(text) != std::string::npos;
  };
  return has("/Zend/zend_extensions.h", std::to_string(build.api_number)) &&
         has("/main/php_config.h", "\n#define ZTS 1") == build.is_thread_safe();
}

// Under the prefix that PHP is installed in: include/php, Debian's include/php/20240924, Alpine's
// include/php84, Fedora's include/php-zts/php. Headers become code, so a stranger's, as in /tmp, do not
// count.
std::string find_headers(const Build& build) {
  const std::string php = php_path();
  struct stat installed {};
  stat(php.c_str(), &installed);
  const auto is_trusted = [&](const std::string& path) {
    struct stat status {};
    return lstat(path.c_str(), &status) == 0 &&
           (status.st_uid == 0 || status.st_uid == geteuid() || status.st_uid == installed.st_uid);
  };
  for (std::string prefix = php; !prefix.empty();) {
    prefix = folder_of(prefix);
    if (!is_trusted(prefix + "/include")) continue;
    for (const char* pattern : {"/include/php*", "/include/php*/*"}) {
      glob_t found{};
      glob((prefix + pattern).c_str(), 0, nullptr, &found);
      const std::vector<std::string> folders(found.gl_pathv, found.gl_pathv + found.gl_pathc);
      globfree(&found);
      for (const std::string& folder : folders) {
        if (is_trusted(folder) && are_headers_of(folder, build)) return folder;
      }
    }
  }
  fail(
      "its headers are needed to count it; install php{}-dev, or what your system calls them, and a C "
      "compiler",
      build.version);
}

// A folder for one compilation, since several PHPs may start at once.
class Workshop {
 public:
  explicit Workshop(const PrivateFolder& parent) : path_(parent.path() + "/build-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) fail_errno("there is no room to build its extension");
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop() {
    for (const char* name : {"engine.h", "engine.c", "engine.so", "log"}) unlink(file(name).c_str());
    rmdir(path_.c_str());
  }

  std::string file(const char* name) const { return path_ + "/" + name; }

  UniqueFd write(const char* name, std::string_view text) const {
    UniqueFd fd(open(file(name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    write_all(fd.get(), text, "the source of its extension");
    return fd;
  }

 private:
  std::string path_;
};

// False if there is no such program. PHP's own streams are not for it.
bool run(std::vector<std::string> arguments, const UniqueFd& log) {
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](std::string& each) { return each.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, log.get(), stream);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  while (error == 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  constexpr int kNotFound = 127;  // As glibc before 2.24 says it.
  return error == 0 && WEXITSTATUS(status) != kNotFound;
}

std::string first_error(const std::string& log) {
  const size_t error = log.find("error");
  const size_t start = error == log.npos ? 0 : log.rfind('\n', error) + 1;
  return log.substr(start, log.find('\n', start) - start);
}

void compile(const std::string& headers, const PrivateFolder& folder, const std::string& target) {
  const Workshop workshop(folder);
  workshop.write("engine.h", php_engine_header());
  workshop.write("engine.c", php_engine_source());
  const UniqueFd log = workshop.write("log", "");
  const std::string library = workshop.file("engine.so");
  const auto compile_with = [&](const char* compiler) {
    return run({compiler, "-std=gnu11", "-D_GNU_SOURCE", "-O1", "-w", "-pipe", "-fPIC", "-shared",
                "-nostdlib", "-I" + headers, "-I" + headers + "/main", "-I" + headers + "/Zend",
                "-I" + headers + "/TSRM", workshop.file("engine.c"), "-o", library},
               log);
  };
  if (std::ranges::none_of(std::array{"cc", "gcc", "clang"}, compile_with))
    fail("a C compiler is needed to count it; install gcc or clang");
  if (chmod(library.c_str(), 0500) != 0 || rename(library.c_str(), target.c_str()) != 0) {
    fail("its extension does not compile with the headers in {}: {}", headers,
         first_error(read_file(workshop.file("log")).value_or("")));
  }
}

}  // namespace

const php_engine& load_engine(const Build& build, const std::string& results_folder) {
  if (build.api_number < kOldestApi) fail("it is too old; use PHP 7.4 or later");
  if (const php_engine* engine = open_engine(path_beside_us(build), build)) return *engine;

  const std::string name = fmt::format(
      "php-{}-{:016x}.so", build.version,
      std::hash<std::string>()(fmt::format("{}{}{}", build.id, php_engine_header(), php_engine_source())));
  std::string why = "no folder is this user's alone";
  for (const std::string& path : {make_cache(), results_folder}) {
    const PrivateFolder folder(path);
    if (!folder) continue;
    const std::string library = folder.path() + "/" + name;
    struct stat status {};
    const bool is_cached = lstat(library.c_str(), &status) == 0 && is_ours_alone(status);
    if (const php_engine* engine = is_cached ? open_engine(library, build) : nullptr) return *engine;
    const std::string headers = find_headers(build);
    compile(headers, folder, library);
    if (const php_engine* engine = open_engine(library, build)) return *engine;
    const char* error = dlerror();
    why = error != nullptr ? error : fmt::format("the headers in {} are not those of {}", headers, build.id);
    unlink(library.c_str());
  }
  fail("its extension cannot be loaded: {}", why);
}

}  // namespace hotline::php
