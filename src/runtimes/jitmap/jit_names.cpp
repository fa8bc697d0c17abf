#include "runtimes/jitmap/jit_names.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/user.h"
#include "process/procfs.h"
#include "runtimes/jitmap/jitdump.h"
#include "runtimes/jitmap/perf_map.h"

namespace hotline::jitmap {
namespace {

constexpr const char* kJitModule = "[jit]";
constexpr size_t kUnnamedFramesWorthANote = 10;
constexpr size_t kBudgetForThePast = size_t{2} << 30;
constexpr size_t kMostSites = 50'000;

std::string perf_map_path(const Target& target) {
  const auto status = target.is_live ? ProcessStatus::read(target.pid, *target.machine) : std::nullopt;
  return fmt::format("/tmp/perf-{}.map", status ? status->own_id() : target.pid);
}

std::vector<uid_t> users_of(const Target& target) {
  if (const auto status = target.is_live ? ProcessStatus::read(target.pid, *target.machine) : std::nullopt) {
    const std::vector<uint64_t> ids = status->numbers("Uid");
    return {ids.begin(), ids.end()};
  }
  // It is gone, but was most likely ours or the recording's owner's.
  std::vector<uid_t> users = {geteuid()};
  if (const auto user = sudo_user()) users.push_back(user->uid);
  if (target.origin) users.push_back(target.origin->owner);
  return users;
}

// Since the epoch; 0 if it is not known.
Nanoseconds live_start_of(const Target& target) {
  Machine& machine = *target.machine;
  const Nanoseconds now = machine.now(CLOCK_REALTIME);
  if (target.start_time != 0) return now - (machine.now(CLOCK_MONOTONIC) - target.start_time);
  const auto stat = ThreadStat::read(target.pid, *target.machine);
  return stat ? now - (machine.now(CLOCK_BOOTTIME) - from_clock_ticks(stat->start_ticks)) : 0;
}

SiteFrame frame_of(const Code& code, const Code::Line* line) {
  SiteFrame frame{
      .function = std::make_shared<SiteFunction>(SiteFunction{.name = code.name,
                                                              .file = code.files.empty() ? "" : code.files[0],
                                                              .module = kJitModule,
                                                              .runtime = RuntimeKind::jit}),
      .kind = FrameKind::jit};
  if (line != nullptr) {
    frame.file = code.files[line->file];
    frame.line = line->line;
  }
  return frame;
}

}  // namespace

JitNames::JitNames(const Target& target)
    : machine_(*target.machine),
      pid_(target.pid),
      root_(target.root),
      origin_(target.origin),
      start_time_(target.start_time),
      ownership_{.owners = users_of(target), .process_start = target.is_live ? live_start_of(target) : 0},
      map_(machine_, root_, perf_map_path(target), [] { return std::make_unique<PerfMap>(); }) {}

void JitNames::add_dump(const std::string& path) {
  const bool is_monotonic = !origin_ || origin_->is_monotonic;
  dump_.emplace(machine_, root_, path, [is_monotonic] { return std::make_unique<JitDump>(is_monotonic); });
}

std::vector<LogFile*> JitNames::files() { return dump_ ? std::vector{&*dump_, &map_} : std::vector{&map_}; }

void JitNames::process_ended() {
  // A later process may take the pid and its file, so this is the time to read the rest.
  has_ended_ = true;
  if (!origin_) catch_up();
}

void JitNames::catch_up() {
  if (is_finished_) return;
  if (origin_) {
    constexpr Nanoseconds kTimeToCopyFiles = 60 * kSecond;
    ownership_.process_start = start_time_ == 0 ? 0 : start_time_ + origin_->wall_clock_offset;
    ownership_.latest_creation = origin_->written_at + kTimeToCopyFiles;
  }
  is_finished_ = has_ended_ || origin_;
  in_memory_.clear();
  for (LogFile* file : files()) {
    // All of a past process's log is read before its first sample is named.
    if (origin_) file->log().table().set_budget(kBudgetForThePast);
    const auto state = [&] { return std::pair(file->position(), file->may_grow()); };
    const auto before = state();
    const uint64_t forgettings = file->log().table().forgettings();
    file->update(ownership_, origin_ ? UINT64_MAX : machine_.now(CLOCK_MONOTONIC));
    if (is_finished_) file->finish();
    if (state() != before) ++version_;
    if (file->log().table().forgettings() != forgettings) overwritten_.clear();
    if (file->log().table().forgettings() != forgettings || sites_.size() > kMostSites) sites_.clear();
  }
}

const Site* JitNames::site_at(Address address, Nanoseconds time, bool last_call) {
  for (LogFile* file : {dump_ ? &*dump_ : nullptr, &map_}) {
    if (file == nullptr) continue;
    const Answer answer = ask(*file, address, time);
    if (answer.may_change && !last_call) return nullptr;
    if (answer.site != nullptr) return answer.site;
  }
  ++unnamed_frames_;
  return &unnamed_;
}

JitNames::Answer JitNames::ask(LogFile& file, Address address, Nanoseconds time) {
  CodeLog& log = file.log();
  CodeTable& table = log.table();
  const bool is_past_its_end = table.all().empty() || table.all().back().when.earliest < time;
  const bool is_behind = file.may_grow() && is_past_its_end;
  const std::vector<const LogEntry*>& candidates = table.at(address, time);
  if (candidates.empty()) {
    // A map has no times of its own, and may be written long after the code.
    const LogEntry* later = &file == &map_ ? table.first_at(address) : nullptr;
    return later != nullptr ? Answer{&site_in(*later, 0)} : Answer{nullptr, is_behind};
  }
  const LogEntry& newest = *candidates[0];
  const Site& site = candidates.size() > 1 ? site_among(candidates)
                                           : site_in(newest, address - newest.start + log.line_bias());
  if (!is_past_its_end || (!log.is_cut() && !file.is_damaged())) return {&site};
  // What the writer holds back, or what could not be read, may have replaced this code.
  if (newest.code->bytes == FileOffset{}) return {&site, is_behind};
  return is_still_in_memory(file, newest) ? Answer{&site} : Answer{nullptr, is_behind};
}

bool JitNames::is_still_in_memory(const LogFile& file, const LogEntry& logged) {
  constexpr size_t kComparedBytes = 4096;
  const std::pair key(logged.code.get(), logged.start);  // Code may move.
  if (overwritten_.contains(key)) return false;
  if (is_finished_ || !in_memory_.insert(key).second) return true;
  const std::string bytes = file.read_at(raw(logged.code->bytes), std::min(logged.size, kComparedBytes));
  // A process that has just died says nothing against its log.
  const auto actual = LiveMemory(pid_, machine_).read_bytes(logged.start, bytes.size());
  if (!actual) return true;
  // JITs patch calls and pointers in place.
  const size_t same = std::inner_product(actual->begin(), actual->end(), as_bytes(bytes).begin(), size_t{0},
                                         std::plus(), std::equal_to());
  if (same < bytes.size() * 3 / 4) overwritten_.insert(key);
  return !overwritten_.contains(key);
}

const Site& JitNames::site_in(const LogEntry& logged, uint64_t offset) {
  const Code& code = *logged.code;
  const auto after = std::ranges::upper_bound(code.lines, offset, {}, &Code::Line::offset);
  const Code::Line* line = after == code.lines.begin() ? nullptr : &after[-1];
  auto site = sites_.find(std::pair(&code, line));
  if (site == sites_.end()) site = sites_.emplace(std::pair(&code, line), Site(frame_of(code, line))).first;
  return site->second;
}

const Site& JitNames::site_among(const std::vector<const LogEntry*>& candidates) {
  const Code& newest = *candidates[0]->code;
  const auto other =
      std::ranges::find_if(candidates, [&](const LogEntry* each) { return each->code->name != newest.name; });
  if (other == candidates.end()) return open_choice_.emplace(frame_of(newest, nullptr));
  const bool has_more = std::any_of(other, candidates.end(), [&](const LogEntry* each) {
    return each->code->name != newest.name && each->code->name != (*other)->code->name;
  });
  return open_choice_.emplace(unknown_frame(fmt::format("reused address: {} or {}{}", newest.name,
                                                        (*other)->code->name, has_more ? " or others" : ""),
                                            RuntimeKind::jit));
}

std::vector<std::string> JitNames::take_notes() {
  std::vector<std::string> notes;
  if (unnamed_frames_ < kUnnamedFramesWorthANote) return notes;
  for (LogFile* file : files()) {
    if (!file->problem().empty()) {
      notes.push_back(fmt::format("{} is not used{}: {}", file->path(),
                                  file->log().table().all().empty() ? "" : " to its end", file->problem()));
    } else if (file->log().table().forgettings() != 0) {
      notes.push_back(
          fmt::format("{} is too long to keep whole, so some old code has no name", file->path()));
    } else if (file->log().is_cut()) {
      notes.push_back(fmt::format(
          "{} lacks its newest entries, which the process writes when it exits normally", file->path()));
    }
  }
  if (!notes.empty() || dump_ || !map_.log().table().all().empty()) return notes;
  if (known_vms_.empty()) {
    notes.emplace_back(
        "generated code has no names; have its runtime write a jitdump or a perf map, as node --perf-prof "
        "does");
  } else if (origin_) {  // For a live one, its own runtime has said why not.
    notes.push_back(
        fmt::format("perf.data has no names for {} code; use 'hotline record' instead", known_vms_));
  }
  return notes;
}

SiteFrames JitNames::current_frames(Address address) {
  const Site* site = site_at(address, machine_.now(CLOCK_MONOTONIC), true);
  return site == &unnamed_ ? SiteFrames{} : site->frames();
}

std::vector<CodeRange> JitNames::current_code() {
  std::vector<CodeRange> ranges;
  const Nanoseconds now = machine_.now(CLOCK_MONOTONIC);
  CodeTable& table = (dump_ && !dump_->log().table().all().empty() ? *dump_ : map_).log().table();
  for (const LogEntry& logged : table.all()) {
    const auto& there = table.at(logged.start, now);
    if (!there.empty() && there[0] == &logged)
      ranges.push_back({logged.start, logged.size, logged.code->name});
  }
  return ranges;
}

}  // namespace hotline::jitmap
