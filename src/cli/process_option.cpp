#include "cli/process_option.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "process/procfs.h"

namespace hotline {
namespace {

bool has_name(uint32_t pid, const std::string& name) {
  constexpr size_t kLongestKernelName = 15;
  const auto stat = ThreadStat::read(pid);
  if (!stat || pid == static_cast<uint32_t>(getpid())) return false;
  std::error_code hidden;
  const std::filesystem::path program =
      std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), hidden);
  const bool matches = stat->name == name.substr(0, kLongestKernelName) || program.filename() == name;
  return matches && !list_living_threads(pid).empty();
}

// Other users' processes count only if there is none that we may observe.
std::vector<uint32_t> processes_named(const std::string& name) {
  std::vector<uint32_t> pids = list_all_processes();
  std::erase_if(pids, [&](uint32_t pid) { return !has_name(pid, name); });
  if (pids.empty()) fail("there is no process named '{}'; find its name or id with ps", name);
  if (std::ranges::any_of(pids, may_inspect)) std::erase_if(pids, std::not_fn(may_inspect));
  std::ranges::sort(pids);
  return pids;
}

uint32_t find_process(const std::string& word, bool with_children) {
  if (uint32_t pid = 0; absl::SimpleAtoi(word, &pid)) return pid;
  if (word.find_first_not_of("-0123456789") == std::string::npos)
    fail_usage("-p takes a process's id or name, not '{}'", word);
  const std::vector<uint32_t> all = processes_named(word);
  std::vector<uint32_t> pids = all;
  std::erase_if(pids, [&](uint32_t pid) {
    return with_children &&
           std::ranges::binary_search(all, ThreadStat::read(pid).value_or(ThreadStat{}).parent);
  });
  if (pids.size() != 1) {
    constexpr size_t kMostListed = 10;
    fail("{} processes are named '{}'; give -p an id: {}", pids.size(), word,
         fmt::join(std::span(pids).first(std::min(pids.size(), kMostListed)), ", "));
  }
  say(fmt::format("{} is process {}", word, pids.front()));
  return pids.front();
}

}  // namespace

uint32_t parse_process(const std::string& id_or_name) { return find_process(id_or_name, false); }

std::vector<uint32_t> parse_families(const std::vector<std::string>& words) {
  std::vector<uint32_t> pids;
  for (const std::string& list : words) {
    for (const absl::string_view word : absl::StrSplit(list, ',', absl::SkipEmpty()))
      pids.push_back(find_process(std::string(word), true));
  }
  if (pids.empty() && !words.empty()) fail_usage("-p takes a process's id or name, not '{}'", words.front());
  return pids;
}

}  // namespace hotline
