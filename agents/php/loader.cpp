// The zend_extension that `hotline count` gives to every PHP. It fits any version, and loads the library
// that was built for the one it finds itself in.

#include <dlfcn.h>

#include <string>
#include <utility>

#include "php/results_file.h"

namespace hotline::php {
namespace {

constexpr int kSuccess = 0;
constexpr int kFailure = -1;
constexpr int kOldestApi = 320190902;  // PHP 7.4.

// zend_extension and zend_extension_version_info, the same since PHP 5.3 (Zend/zend_extensions.h).
struct Extension {
  const char* name;
  const char* credits[4];
  int (*startup)(Extension*);
  void* other_callbacks[10];
  int (*api_no_check)(int);
  int (*build_id_check)(const char*);
  void* reserved[8];
};

struct VersionInfo {
  int api_number;
  const char* build_id;
};

int api_number = 0;
std::string build_id;
bool started = false;

// "8.2", from the engine's "Zend Engine v4.2.7".
std::string php_version() {
  const auto describe = reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "get_zend_version"));
  int major = 0;
  int minor = 0;
  if (describe == nullptr || std::sscanf(describe(), "Zend Engine v%d.%d", &major, &minor) != 2) return "";
  return fmt::format("{}.{}", major + 4, minor);
}

void load_counter(const char* folder) {
  Dl_info self{};
  dladdr(&started, &self);
  const std::string_view own_path = self.dli_fname;
  const std::string path = fmt::format("{}-{}.so", own_path.substr(0, own_path.rfind('.')), api_number);
  void* library = dlopen(path.c_str(), RTLD_LAZY);
  const auto start = reinterpret_cast<bool (*)(const char*, const char*)>(
      library != nullptr ? dlsym(library, "hotline_start_counting") : nullptr);
  if (start != nullptr && start(build_id.c_str(), folder)) return;
  ResultsFile(folder).leave_out(
      build_id.ends_with(",NTS") && api_number >= kOldestApi
          ? fmt::format("Hotline was built without its headers; install php{}-dev, or put its php-config on "
                        "PATH, and build Hotline again",
                        php_version())
          : fmt::format("it is {}; use PHP 7.4 or later, built without threads or debugging", build_id),
      "PHP " + php_version());
}

int start_up(Extension*) {
  const char* folder = std::getenv(count::kFolderVariable);
  try {
    if (folder != nullptr && access(folder, F_OK) == 0 && !std::exchange(started, true)) load_counter(folder);
  } catch (const std::exception&) {
    // Standard error is the program's. `hotline count` finds that this PHP gave no results.
  }
  // PHP then forgets us without a word, so that no list of extensions changes.
  return kFailure;
}

int accept_api(int number);

int accept_build(const char* id) {
  build_id = id;
  return kSuccess;
}

}  // namespace
}  // namespace hotline::php

extern "C" {
[[gnu::visibility("default")]] hotline::php::VersionInfo extension_version_info{0, ""};
[[gnu::visibility("default")]] hotline::php::Extension zend_extension_entry{
    .name = "Hotline",
    .credits = {"", "", "", ""},
    .startup = hotline::php::start_up,
    .api_no_check = hotline::php::accept_api,
    .build_id_check = hotline::php::accept_build};
}

namespace hotline::php {
namespace {

int accept_api(int number) {
  // We may be named both on the command line and in an ini file, and PHP complains of a name it has seen.
  if (std::exchange(api_number, number) != 0) zend_extension_entry.name = "Hotline, again";
  return kSuccess;
}

}  // namespace
}  // namespace hotline::php
