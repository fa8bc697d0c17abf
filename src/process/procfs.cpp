#include "process/procfs.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <set>

#include "base/files.h"

namespace hotline {
namespace {

// Takes a number and the separator after it.
uint64_t take_number(std::string_view& text, int base) {
  uint64_t value = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), value, base).ptr;
  text.remove_prefix(std::min<size_t>(end - text.data() + 1, text.size()));
  return value;
}

// 7f2c4a028000-7f2c4a17d000 r-xp 00028000 fe:00 1234    /usr/lib/libc.so.6
MapsEntry parse_maps_line(std::string_view line) {
  MapsEntry entry;
  entry.start = take_number(line, 16);
  entry.end = take_number(line, 16);
  if (line.size() < 5) return {};
  entry.readable = line[0] == 'r';
  entry.writable = line[1] == 'w';
  entry.executable = line[2] == 'x';
  line.remove_prefix(5);
  entry.file_offset = FileOffset{take_number(line, 16)};
  take_number(line, 16);
  take_number(line, 16);
  entry.inode = take_number(line, 10);
  entry.path = line.substr(std::min(line.find_first_not_of(' '), line.size()));
  return entry;
}

std::vector<uint32_t> list_numbered_entries(const std::string& directory) {
  std::vector<uint32_t> numbers;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; entry != end;
       entry.increment(error)) {
    if (uint32_t number = 0; absl::SimpleAtoi(entry->path().filename().string(), &number))
      numbers.push_back(number);
  }
  return numbers;
}

std::string read_proc(Machine& machine, uint32_t pid, std::string_view name) {
  const std::string path = fmt::format("/proc/{}/{}", pid, name);
  return machine.ask(path, [&] { return read_file(path).value_or(""); });
}

std::string read_proc_link(Machine& machine, uint32_t pid, std::string_view name) {
  const std::string path = fmt::format("/proc/{}/{}", pid, name);
  std::error_code gone;
  return machine.ask(path, [&] { return std::filesystem::read_symlink(path, gone).string(); });
}

// The kernel spells paths from our root, which a process in a chroot does not share.
void spell_from(const std::string& root, std::string& path) {
  if (path.starts_with(root + "/")) path.erase(0, root.size());
}

}  // namespace

std::string_view without_deleted(std::string_view path) {
  constexpr std::string_view kMark = " (deleted)";
  return path.substr(0, path.size() - (path.ends_with(kMark) ? kMark.size() : 0));
}

bool may_inspect(uint32_t tid) {
  std::error_code error;
  std::ignore = std::filesystem::read_symlink(fmt::format("/proc/{}/root", tid), error);
  return error != std::errc::permission_denied;
}

std::vector<MapsEntry> read_maps(uint32_t pid, Machine& machine) {
  std::string text = read_proc(machine, pid, "maps");
  if (text.empty()) {
    for (const uint32_t tid : list_threads(pid, machine)) {
      if (text.empty()) text = read_proc(machine, tid, "maps");
    }
  }
  const std::string root = read_proc_link(machine, pid, "root");
  std::vector<MapsEntry> entries;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    spell_from(root, entries.emplace_back(parse_maps_line({line.data(), line.size()})).path);
  }
  return entries;
}

std::vector<uint32_t> list_threads(uint32_t pid, Machine& machine) {
  const std::string path = fmt::format("/proc/{}/task", pid);
  const std::string text = machine.ask(path, [&] { return absl::StrJoin(list_numbered_entries(path), " "); });
  std::vector<uint32_t> threads;
  for (std::string_view rest = text; !rest.empty();) threads.push_back(take_number(rest, 10));
  return threads;
}

std::vector<uint32_t> list_all_processes() { return list_numbered_entries("/proc"); }

std::vector<uint32_t> list_living_threads(uint32_t pid, Machine& machine) {
  std::vector<uint32_t> threads = list_threads(pid, machine);
  if (const auto stat = ThreadStat::read(pid, machine); !stat || stat->state == 'Z') std::erase(threads, pid);
  std::sort(threads.begin(), threads.end());
  return threads;
}

std::vector<uint32_t> list_family(std::vector<uint32_t> pids) {
  // /proc/PID/task/TID/children is a kernel option, so go by each process's parent.
  std::multimap<uint32_t, uint32_t> children;
  for (const uint32_t each : list_all_processes()) {
    if (const auto stat = ThreadStat::read(each)) children.emplace(stat->parent, each);
  }
  std::set<uint32_t> seen;
  std::erase_if(pids, [&](uint32_t pid) { return !seen.insert(pid).second; });
  for (size_t next = 0; next < pids.size(); ++next) {
    while (auto child = children.extract(pids[next])) {
      if (seen.insert(child.mapped()).second) pids.push_back(child.mapped());
    }
  }
  return pids;
}

std::vector<uint32_t> list_cgroup_processes(const std::string& directory) {
  std::vector<uint32_t> pids;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(directory, error), end; entry != end;
       entry.increment(error)) {
    if (entry->path().filename() != "cgroup.procs") continue;
    const std::string text = read_file(entry->path()).value_or("");
    for (std::string_view rest = text; !rest.empty();) pids.push_back(take_number(rest, 10));
  }
  std::erase(pids, 0);  // Outside our pid namespace.
  return pids;
}

std::string read_thread_name(uint32_t pid, uint32_t tid, Machine& machine) {
  std::string name = read_proc(machine, pid, fmt::format("task/{}/comm", tid));
  if (name.ends_with('\n')) name.pop_back();
  return name;
}

std::string read_executable(uint32_t pid, Machine& machine) {
  std::string path = read_proc_link(machine, pid, "exe");
  spell_from(read_proc_link(machine, pid, "root"), path);
  return path;
}

std::vector<std::string> read_arguments(uint32_t pid, Machine& machine) {
  std::vector<std::string> arguments = absl::StrSplit(read_proc(machine, pid, "cmdline"), '\0');
  while (!arguments.empty() && arguments.back().empty()) arguments.pop_back();
  return arguments;
}

std::optional<ThreadStat> ThreadStat::parse(std::string_view text) {
  // "PID (NAME) STATE PARENT ...", where the name may hold anything. Fields are numbered as in proc(5).
  const size_t name_start = text.find('(') + 1;
  const size_t name_end = text.rfind(") ");
  if (name_end == std::string_view::npos || name_end < name_start || name_end + 4 > text.size())
    return std::nullopt;
  ThreadStat stat{.name = std::string(text.substr(name_start, name_end - name_start)),
                  .state = text[name_end + 2]};
  text.remove_prefix(name_end + 4);
  for (int field = 4; field <= 39; ++field) {
    std::string_view value = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(value.size() + 1, text.size()));
    if (field == 4) stat.parent = take_number(value, 10);
    if (field == 16 || field == 17) stat.children_ticks += take_number(value, 10);
    if (field == 20) stat.thread_count = take_number(value, 10);
    if (constexpr uint64_t kForkNoExec = 0x40; field == 9)
      stat.has_not_execed = (take_number(value, 10) & kForkNoExec) != 0;
    if (field == 22) stat.start_ticks = take_number(value, 10);
    if (field == 27) stat.code_end = take_number(value, 10);
    if (field == 28) stat.main_stack_top = take_number(value, 10);
    if (field == 33) stat.ignored_signals = take_number(value, 10);
    if (field == 34) stat.caught_signals = take_number(value, 10);
    if (field == 38)
      stat.exit_signal = value.starts_with('-') ? -1 : static_cast<int>(take_number(value, 10));
    if (field == 39) stat.cpu = static_cast<int>(take_number(value, 10));
  }
  return stat;
}

std::optional<ThreadStat> ThreadStat::read(uint32_t tid, Machine& machine) {
  // The process's own file would add up all its threads.
  return parse(read_proc(machine, tid, fmt::format("task/{}/stat", tid)));
}

std::optional<ProcessStatus> ProcessStatus::read(uint32_t pid, Machine& machine) {
  ProcessStatus status;
  status.text_ = read_proc(machine, pid, "status");
  if (status.text_.empty()) return std::nullopt;
  status.text_.insert(0, "\n");
  return status;
}

std::string ProcessStatus::field(std::string_view name) const {
  const size_t label = text_.find(fmt::format("\n{}:", name));
  if (label == std::string::npos) return {};
  const size_t start = label + name.size() + 2;
  return std::string(absl::StripAsciiWhitespace(text_.substr(start, text_.find('\n', start) - start)));
}

std::vector<uint64_t> ProcessStatus::numbers(std::string_view name) const {
  const std::string text = field(name);
  std::vector<uint64_t> values;
  for (std::string_view rest = text; !rest.empty();) values.push_back(take_number(rest, 10));
  return values;
}

uint64_t ProcessStatus::number(std::string_view name) const {
  const auto values = numbers(name);
  return values.empty() ? 0 : values.front();
}

uint64_t ProcessStatus::mask(std::string_view name) const {
  const std::string text = field(name);
  std::string_view rest = text;
  return take_number(rest, 16);
}

uint32_t ProcessStatus::own_id() const {
  const auto ids = numbers("NSpid");
  return ids.empty() ? number("Pid") : ids.back();
}

}  // namespace hotline
