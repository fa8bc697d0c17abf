// `hotline count` has every process load this, through LD_PRELOAD. It brings the agents in where nothing else
// can without showing, and tells of programs that will run without it. Any other process it leaves alone.

#include <dlfcn.h>
#include <spawn.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "formats/counts/wire.h"

namespace hotline::preload {
namespace {

// Much here runs in a child of vfork(2), which may not allocate.
using Path = std::array<char, PATH_MAX>;

// Kept, since the program may clear its environment. Empty if there is none.
Path results_folder;

template <typename Function>
Function* next_one(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// Another library's constructor may call them before ours has run.
struct Libc {
  decltype(&::execve) execve = next_one<decltype(::execve)>("execve");
  decltype(&::execvp) execvp = next_one<decltype(::execvp)>("execvp");
  decltype(&::posix_spawn) spawn = next_one<decltype(::posix_spawn)>("posix_spawn");
  decltype(&::posix_spawnp) spawnp = next_one<decltype(::posix_spawnp)>("posix_spawnp");
};
const Libc& libc() {
  static const Libc kFunctions;
  return kFunctions;
}

bool has(const char* symbol) { return dlsym(RTLD_DEFAULT, symbol) != nullptr; }

std::string library_beside(std::string_view name) {
  Dl_info self{};
  dladdr(&results_folder, &self);
  const std::string_view path = self.dli_fname;
  return std::string(path.substr(0, path.rfind('/') + 1)).append(name);
}

// Makes the link, or removes it if there is no program.
void tell_start(pid_t pid, const char* program) {
  const int error = errno;
  Path link;
  if (results_folder[0] != 0 && std::snprintf(link.data(), link.size(), "%s%d%s", results_folder.data(), pid,
                                              count::kStartedSuffix) < PATH_MAX) {
    std::ignore = program != nullptr ? symlink(program, link.data()) : unlink(link.data());
  }
  errno = error;
}

bool passes_us_on(char* const* environment) {
  bool is_preloaded = false;
  bool has_folder = false;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view variable = *environment;
    is_preloaded |=
        variable.starts_with("LD_PRELOAD=") && variable.find(count::kPreloadedLibrary) != variable.npos;
    has_folder |= variable.starts_with(count::kFolderVariable);
  }
  return is_preloaded && has_folder;
}

template <typename Exec>
int watch_exec(const char* program, char* const* environment, const Exec& exec) {
  if (passes_us_on(environment)) return exec();
  tell_start(getpid(), program);
  const int failure = exec();
  tell_start(getpid(), nullptr);
  return failure;
}

template <typename Spawn>
int watch_spawn(pid_t* child, const char* program, char* const* environment, const Spawn& spawn) {
  pid_t pid = 0;
  const int error = spawn(&pid);
  if (error != 0) return error;
  if (!passes_us_on(environment)) tell_start(pid, program);
  if (child != nullptr) *child = pid;
  return 0;
}

// No option of Python's turns this off, and it takes no place on the module path.
void start_python_agent() {
  void* agent = dlopen(library_beside("libhotline-python.so").c_str(), RTLD_NOW);
  void* start = agent != nullptr ? dlsym(agent, "hotline_start_counting_python") : nullptr;
  if (start != nullptr) reinterpret_cast<void (*)(const char*)>(start)(results_folder.data());
}

[[gnu::constructor]] void on_load() {
  const int error = errno;
  libc();
  if (const char* folder = std::getenv(count::kFolderVariable))
    std::string_view(folder).copy(results_folder.data(), results_folder.size() - 1);
  const bool is_python = has("PyImport_Inittab") || has("pypy_main_startup");
  if (Path program{};
      (is_python || has("zend_execute")) && readlink("/proc/self/exe", program.data(), PATH_MAX - 1) > 0)
    tell_start(getpid(), program.data());
  if (is_python && results_folder[0] != 0) start_python_agent();
  dlerror();
  errno = error;
}

// A JVM announces JAVA_TOOL_OPTIONS on standard error, so the agent's option moves from there to the
// arguments.
std::string take_agent_option() {
  const std::string agent = library_beside("libhotline-jvm.so");
  if (results_folder[0] == 0 || access(agent.c_str(), R_OK) != 0) return "";
  std::string option = "-agentpath:" + agent + "=" + results_folder.data();
  const char* found = std::getenv("JAVA_TOOL_OPTIONS");
  std::string rest = found != nullptr ? found : "";
  if (const size_t start = rest.find('"' + option + '"'); start != rest.npos) {
    const size_t space = start > 0 && rest[start - 1] == ' ' ? 1 : 0;
    rest.erase(start - space, option.size() + 2 + space);
    rest.empty() ? unsetenv("JAVA_TOOL_OPTIONS") : setenv("JAVA_TOOL_OPTIONS", rest.c_str(), 1);
  }
  return access(results_folder.data(), F_OK) == 0 ? option : "";
}

}  // namespace
}  // namespace hotline::preload

using namespace hotline::preload;

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

int execve(const char* path, char* const* arguments, char* const* environment) noexcept {
  return watch_exec(path, environment, [&] { return libc().execve(path, arguments, environment); });
}

int execv(const char* path, char* const* arguments) noexcept { return execve(path, arguments, environ); }

int execvp(const char* file, char* const* arguments) noexcept {
  return watch_exec(file, environ, [&] { return libc().execvp(file, arguments); });
}

int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, char* const* arguments, char* const* environment) {
  return watch_spawn(child, path, environment, [&](pid_t* pid) {
    return libc().spawn(pid, path, actions, attributes, arguments, environment);
  });
}

int posix_spawnp(pid_t* child, const char* file, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, char* const* arguments, char* const* environment) {
  return watch_spawn(child, file, environment, [&](pid_t* pid) {
    return libc().spawnp(pid, file, actions, attributes, arguments, environment);
  });
}

// The main() of java and of each JDK tool calls this, with the same parameters from JDK 8 to 25
// (src/java.base/share/native/libjli/java.h).
int JLI_Launch(int count, char** arguments, int tool_count, const char** tool_arguments, int path_count,
               const char** class_path, const char* full_version, const char* version, const char* program,
               const char* launcher, bool is_tool, bool has_wildcards, bool is_javaw, int ergonomics) {
  // The launcher keeps pointers to both.
  std::string& option = *new std::string(take_agent_option());
  auto& all = *new std::vector<char*>(arguments, arguments + count);
  if (!option.empty() && count > 0) all.insert(all.begin() + 1, option.insert(0, is_tool ? "-J" : "").data());
  all.push_back(nullptr);
  return next_one<decltype(JLI_Launch)>("JLI_Launch")(
      static_cast<int>(all.size() - 1), all.data(), tool_count, tool_arguments, path_count, class_path,
      full_version, version, program, launcher, is_tool, has_wildcards, is_javaw, ergonomics);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
