#include "binary/downloads.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fmt/core.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <mutex>
#include <set>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

namespace hotline::downloads {
namespace {

// The library calls back once a second, so the servers are given up after 4 s without a byte.
constexpr Nanoseconds kMostSilence = 3500 * kMillisecond;
// A shorter wait is the network's, and no silence.
constexpr Nanoseconds kShortestSilence = 900 * kMillisecond;
constexpr Nanoseconds kUnannouncedTime = 300 * kMillisecond;
constexpr size_t kMostRemembered = 10'000;

struct Transfer {
  std::string name;
  bool in_foreground = false;
  Nanoseconds start = clock_now();
  Nanoseconds last_sign = start;
  long bytes = 0;
  long size = 0;
  bool announced = false;
  bool was_stopped = false;
};

std::mutex state_mutex;
std::set<std::string> asked_ids;
std::optional<Transfer> transfer;
Nanoseconds earlier_silence = 0;
std::atomic<bool> is_given_up = false;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// As debuginfod-client-config(7) has it. Looking there ourselves spares loading curl and TLS.
std::string cache_path_of(const std::string& build_id) {
  std::string folder = setting(DEBUGINFOD_CACHE_PATH_ENV_VAR);
  if (folder.empty()) {
    const std::string older = setting("HOME") + "/.debuginfod_client_cache";
    const std::string caches = setting("XDG_CACHE_HOME");
    folder = access(older.c_str(), F_OK) == 0
                 ? older
                 : (caches.empty() ? setting("HOME") + "/.cache" : caches) + "/debuginfod_client";
  }
  return fmt::format("{}/{}/debuginfo", folder, build_id);
}

Nanoseconds silence_until(Nanoseconds now) {
  const Nanoseconds silence = now - transfer->last_sign;
  return earlier_silence + (silence < kShortestSilence ? 0 : silence);
}

void show_in_foreground() {
  const auto now = progress();
  if (!now) return;
  if (!std::exchange(transfer->announced, true)) say(now->announcement);
  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "{}\033[K\r", now->amount);
}

// Until a server answers, `done` counts the calls and `size` is 0. Nonzero stops the download.
int on_progress(debuginfod_client* client, long done, long size) {
  static const auto url_of = reinterpret_cast<decltype(&debuginfod_get_url)>(
      dlsym(dlopen(DEBUGINFOD_SONAME, RTLD_LAZY), "debuginfod_get_url"));
  if (transfer->in_foreground) show_in_foreground();
  const std::lock_guard lock(state_mutex);
  const Nanoseconds now = clock_now();
  if (url_of(client) != nullptr && done != transfer->bytes) {
    if (transfer->bytes == 0) earlier_silence = 0;  // They are slow, and not silent.
    transfer->last_sign = now;
    transfer->bytes = done;
    transfer->size = size;
  }
  const bool is_silent = silence_until(now) > kMostSilence && setting(DEBUGINFOD_TIMEOUT_ENV_VAR).empty();
  return static_cast<int>(transfer->was_stopped |= is_silent || is_given_up);
}

// Loading libdebuginfod brings in curl and TLS, which would slow every start.
void ask_servers(const std::string& build_id) {
  static void* const library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);
  if (library == nullptr) return;
  const auto function = [&]<typename Function>(Function* /*type*/, const char* name) {
    return reinterpret_cast<Function*>(dlsym(library, name));
  };
  const auto begin = function(decltype(&debuginfod_begin){}, "debuginfod_begin");
  const auto end = function(decltype(&debuginfod_end){}, "debuginfod_end");
  const auto watch = function(decltype(&debuginfod_set_progressfn){}, "debuginfod_set_progressfn");
  const auto find = function(decltype(&debuginfod_find_debuginfo){}, "debuginfod_find_debuginfo");
  const std::unique_ptr<debuginfod_client, decltype(end)> client(begin(), end);
  if (!client) return;
  watch(client.get(), on_progress);
  const int fd = find(client.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, nullptr);
  if (fd >= 0) close(fd);
}

std::string download(const std::string& build_id, Transfer wanted) {
  static std::mutex one_at_a_time;
  const std::lock_guard turn(one_at_a_time);
  if (!is_worth_asking(build_id)) return {};
  std::unique_lock lock(state_mutex);
  transfer = std::move(wanted);
  lock.unlock();
  ask_servers(build_id);
  lock.lock();
  if (asked_ids.size() == kMostRemembered) asked_ids.clear();
  asked_ids.insert(build_id);
  earlier_silence = silence_until(clock_now());
  const Transfer ended = *std::exchange(transfer, std::nullopt);
  if (ended.announced && isatty(STDERR_FILENO) != 0) std::fputs("\033[K", stderr);
  if (!ended.was_stopped) return {};

  // Before 0.190 the library takes that for "not found", and would say so to every tool for ten minutes.
  if (std::error_code none; std::filesystem::file_size(cache_path_of(build_id), none) == 0)
    std::filesystem::remove(cache_path_of(build_id), none);
  return is_given_up.exchange(true)
             ? "downloading debug information was cancelled, so some names or lines may be missing"
             : "the debuginfod servers did not answer, so some names or lines may be missing; check "
               "DEBUGINFOD_URLS, or set DEBUGINFOD_TIMEOUT to the seconds that they may take";
}

}  // namespace

std::optional<MappedFile> cached(const std::string& build_id) {
  if (setting(DEBUGINFOD_URLS_ENV_VAR).empty()) return std::nullopt;
  try {
    // An empty file stands for "not found".
    MappedFile file = MappedFile::open(cache_path_of(build_id));
    return file.bytes().empty() ? std::nullopt : std::optional(std::move(file));
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_worth_asking(const std::string& build_id) {
  const std::lock_guard lock(state_mutex);
  return !is_given_up && !setting(DEBUGINFOD_URLS_ENV_VAR).empty() && !asked_ids.contains(build_id);
}

std::string fetch(const std::string& build_id, const std::string& name) { return download(build_id, {name}); }

std::string fetch_in_foreground(const std::string& build_id, const std::string& name) {
  const auto before = std::signal(SIGINT, [](int /*signal*/) { is_given_up = true; });
  std::string note = download(build_id, {name, true});
  std::signal(SIGINT, before);
  return note;
}

std::optional<Progress> progress() {
  const std::lock_guard lock(state_mutex);
  if (!transfer || is_given_up || clock_now() < transfer->start + kUnannouncedTime) return std::nullopt;
  const auto megabytes = [](long bytes) {
    return fmt::format("{:.1f} MB", 1e-6 * static_cast<double>(bytes));
  };
  return Progress{
      fmt::format("downloading debug information for {}; Ctrl-C goes on without it", transfer->name),
      transfer->bytes == 0  ? "waiting for the server"
      : transfer->size <= 0 ? megabytes(transfer->bytes)
                            : megabytes(transfer->bytes) + " of " + megabytes(transfer->size)};
}

bool cancel() {
  const std::lock_guard lock(state_mutex);
  return !is_given_up.exchange(true) && transfer;
}

}  // namespace hotline::downloads
