#include "count/runtime_poller.h"

#include <re2/re2.h>

#include <bit>

#include "base/files.h"
#include "base/text.h"
#include "process/procfs.h"

namespace hotline::count {
namespace {

constexpr size_t kMostLooksInPoll = 16;
constexpr uint32_t kMostNewPids = 512;  // Beyond that, listing all processes is cheaper.
constexpr uint32_t kPollsBetweenMaps = 32;

uint32_t newest_pid() {
  const std::string load = read_file("/proc/loadavg").value_or("");
  return std::strtoul(load.c_str() + load.rfind(' ') + 1, nullptr, 10);
}

}  // namespace

bool is_runtime(std::string_view path) {
  static const RE2 kRuntime(R"(php(-cgi|-fpm)?[0-9.]*|libphp[0-9.]*\.so|libjvm\.so)");
  return RE2::FullMatch(std::string(base_name(path)), kRuntime);
}

bool is_agent(std::string_view path) { return base_name(path).starts_with("libhotline-"); }

RuntimePoller::RuntimePoller(uint32_t command)
    : family_{{command, {}}}, newest_pid_(newest_pid()), settled_pid_(newest_pid_) {}

// A process has its id a moment before /proc shows it, so each id is tried in two polls.
void RuntimePoller::find_new_members() {
  const uint32_t first = std::exchange(settled_pid_, std::exchange(newest_pid_, newest_pid()));
  if (newest_pid_ - first > kMostNewPids) {
    std::vector<uint32_t> known;
    known.reserve(family_.size());
    for (const auto& [pid, member] : family_) known.push_back(pid);
    for (const uint32_t pid : list_family(known)) family_.try_emplace(pid);
    return;
  }
  for (uint32_t pid = first + 1; pid <= newest_pid_; ++pid) {
    const auto status = family_.contains(pid) ? std::nullopt : ProcessStatus::read(pid);
    if (status && status->number("Tgid") == pid && family_.contains(status->number("PPid"))) family_[pid];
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
