// The zend_extension that `hotline count` gives to every PHP. It fits any version.

#include <dlfcn.h>

#include <string>
#include <utility>

#include "base/error.h"
#include "common/results_file.h"
#include "php/agent.h"
#include "php/engine_library.h"

namespace hotline::php {
namespace {

constexpr int kSuccess = 0;
constexpr int kFailure = -1;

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
const char* build_id = "";
const php_engine* loaded = nullptr;
bool tried = false;

// "8.2", from the engine's "Zend Engine v4.2.7".
std::string php_version() {
  const auto describe = reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "get_zend_version"));
  int major = 0;
  int minor = 0;
  if (describe == nullptr || std::sscanf(describe(), "Zend Engine v%d.%d", &major, &minor) != 2) return "";
  return fmt::format("{}.{}", major + 4, minor);
}

void load(const std::string& folder) {
  const Build build{api_number, build_id, php_version()};
  try {
    loaded = &load_engine(build, folder);
  } catch (const Error& error) {
    count::ResultsFile(folder, "php").leave_out(error.what(), "PHP " + build.version);
  }
}

int start_up(Extension*) {
  const char* folder = std::getenv(count::kFolderVariable);
  if (folder == nullptr || access(folder, F_OK) != 0) return kFailure;
  try {
    if (!std::exchange(tried, true)) load(folder);
    if (loaded != nullptr) start_counting(*loaded, folder);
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
