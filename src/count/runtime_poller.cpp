#include "count/runtime_poller.h"

#include <re2/re2.h>
#include <sys/resource.h>

#include <bit>
#include <filesystem>

#include "base/clock.h"
#include "base/text.h"
#include "formats/counts/wire.h"
#include "process/load_average.h"
#include "process/procfs.h"

namespace hotline::count {
namespace {

constexpr size_t kMostLooksInPoll = 16;
constexpr uint32_t kMostNewPids = 512;  // Beyond that, listing all processes is cheaper.
constexpr uint32_t kPollsBetweenMaps = 32;

uint32_t newest_pid() { return LoadAverage().read().value_or(LoadAverage::Reading{}).newest_id; }

}  // namespace

bool is_runtime(std::string_view path) {
  static const RE2 kRuntime(
      R"(php(-cgi|-fpm)?[0-9.]*|libphp[0-9.]*\.so|libjvm\.so|)"
      R"(python[0-9.]*[dmt]*|libpython[0-9]\.[0-9]+[dmt]*\.so[0-9.]*|pypy[0-9.]*|libpypy.*\.so)");
  return RE2::FullMatch(std::string(base_name(path)), kRuntime);
}

bool is_agent(std::string_view path) { return base_name(path).starts_with("libhotline-"); }

// An orphan no longer tells whose it is. But all descendants inherit the limit on file locks, which no kernel
// enforces, so the command gets one of its own.
RuntimePoller::RuntimePoller(uint32_t command, std::string results_folder)
    : results_folder_(std::move(results_folder)),
      mark_(uint64_t{1} << 62 | clock_now()),
      family_{{command, {}}},
      newest_pid_(newest_pid()),
      settled_pid_(newest_pid_) {
  rlimit limit{};
  getrlimit(RLIMIT_LOCKS, &limit);
  limit.rlim_cur = mark_;
  prlimit(static_cast<pid_t>(command), RLIMIT_LOCKS, &limit, nullptr);
}

bool RuntimePoller::is_marked(uint32_t pid) const {
  rlimit limit{};
  return prlimit(static_cast<pid_t>(pid), RLIMIT_LOCKS, nullptr, &limit) == 0 && limit.rlim_cur == mark_;
}

void RuntimePoller::finish() {
  find_new_members();
  for (auto& [pid, member] : family_) {
    member.polls = 0;
    look_at(pid, member);
  }
  for (const std::filesystem::path& link : std::filesystem::directory_iterator(results_folder_)) {
    std::error_code not_a_link;
    const std::string program = std::filesystem::read_symlink(link, not_a_link);
    if (link.extension() == kStartedSuffix && (is_runtime(program) || base_name(program) == "java"))
      seen_.try_emplace(std::strtoul(link.stem().c_str(), nullptr, 10), Seen{program});
  }
}

// A process has its id a moment before /proc shows it, so each id is tried in two polls.
void RuntimePoller::find_new_members() {
  const uint32_t first = std::exchange(settled_pid_, std::exchange(newest_pid_, newest_pid()));
  if (newest_pid_ - first > kMostNewPids) {
    std::vector<uint32_t> known;
    known.reserve(family_.size());
    for (const auto& [pid, member] : family_) known.push_back(pid);
    std::ranges::copy_if(list_all_processes(), std::back_inserter(known),
                         [this](uint32_t pid) { return is_marked(pid); });
    for (const uint32_t pid : list_family(known)) family_.try_emplace(pid);
    return;
  }
  for (uint32_t pid = first + 1; pid <= newest_pid_; ++pid) {
    const auto status = family_.contains(pid) ? std::nullopt : ProcessStatus::read(pid);
    if (status && status->number("Tgid") == pid &&
        (family_.contains(status->number("PPid")) || is_marked(pid)))
      family_[pid];
  }
}

bool RuntimePoller::look_at(uint32_t pid, Member& member) {
  const std::optional<ThreadStat> stat = ThreadStat::read(pid);
  if (!stat) return false;
  // Until its exec, a fork shows its parent's runtime.
  if (stat->has_not_execed) return true;
  if (std::pair program(stat->name, stat->main_stack_top); program != member.program)
    member = {std::move(program)};
  const uint32_t polls = ++member.polls;
  if (member.has_agent || (!std::has_single_bit(polls) && polls % kPollsBetweenMaps != 0)) return true;
  Seen found;
  for (const MapsEntry& entry : read_maps(pid)) {
    if (entry.executable && is_runtime(entry.path)) found.path = entry.path;
    found.has_agent |= is_agent(entry.path);
  }
  member.has_agent = found.has_agent;
  if (const auto status = found.path.empty() ? std::nullopt : ProcessStatus::read(pid))
    seen_[status->own_id()] = found;
  return true;
}

void RuntimePoller::poll() {
  find_new_members();
  auto next = family_.lower_bound(next_in_turn_);
  for (size_t looks = std::min(family_.size(), kMostLooksInPoll); looks > 0; --looks) {
    if (next == family_.end()) next = family_.begin();
    next = look_at(next->first, next->second) ? std::next(next) : family_.erase(next);
  }
  next_in_turn_ = next == family_.end() ? 0 : next->first;
}

}  // namespace hotline::count
