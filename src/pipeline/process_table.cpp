#include "pipeline/process_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "process/moved_code.h"
#include "process/procfs.h"

namespace hotline {
namespace {

bool describes(const Mapping* known, const MapsEntry& entry, bool by_inode_too) {
  if (known == nullptr || known->end < entry.end || !entry.path.starts_with(known->path) ||
      entry.path.empty() != known->path.empty()) {
    return false;
  }
  if (!known->image) return true;
  const uint64_t inode = known->image->elf && by_inode_too ? known->image->elf->file().status().st_ino : 0;
  return known->start - raw(known->file_offset) == entry.start - raw(entry.file_offset) &&
         (inode == 0 || inode == entry.inode);
}

bool may_be_program(const Mapping& mapping) {
  const std::string_view name = base_name(mapping.path);
  return mapping.image && mapping.path.starts_with('/') && !name.ends_with(".so") &&
         name.find(".so.") == std::string_view::npos;
}

// The program is the lowest binary in a process, and only an exec takes it away.
bool has_run_exec(const Target& target, const std::vector<MapsEntry>& maps) {
  const auto& known = target.mappings.all();
  const auto program = std::ranges::find_if(known, [](const Mapping& each) { return each.image != nullptr; });
  return !maps.empty() && program != known.end() && std::ranges::none_of(maps, [&](const MapsEntry& entry) {
    // Its code may have been moved to anonymous memory, and then the rest of it is still there.
    return (program->contains(entry.start) && describes(&*program, entry, false)) ||
           (!entry.executable && entry.end == (program->start & ~(kPageSize - 1)) &&
            entry.path.starts_with(program->path));
  });
}

}  // namespace

ProcessTable::ProcessTable(SharedState& shared, bool live, UnloadListener on_unload)
    : shared_(shared), live_(live), on_unload_(std::move(on_unload)) {}

std::shared_ptr<const RootDirectory> ProcessTable::current_root(
    uint32_t pid, std::shared_ptr<const RootDirectory> otherwise) {
  if (!live_) return otherwise;
  // In a replay the pid may be another's, and there is no root to open.
  std::shared_ptr<const RootDirectory> root = otherwise;
  shared_.machine.ask("a root", [&] {
    return root = std::make_shared<RootDirectory>(fmt::format("/proc/{}/root", pid)), "";
  });
  // A short-lived child is gone before we look. Its files are still checked against their mappings.
  if (!root->is_open() || root->identity() == otherwise->identity()) return otherwise;
  return root;
}

ObservedProcess& ProcessTable::start(uint32_t pid, Nanoseconds time, std::string name,
                                     std::shared_ptr<const RootDirectory> root) {
  auto& entry = processes_[pid];
  entry.reset();
  entry = std::make_unique<ObservedProcess>(shared_,
                                            Target{.pid = pid,
                                                   .is_live = live_,
                                                   .origin = shared_.origin,
                                                   .start_time = time,
                                                   .root = std::move(root),
                                                   .machine = &shared_.machine},
                                            std::move(name));
  return *entry;
}

ObservedProcess& ProcessTable::exec(uint32_t pid, Nanoseconds time, std::string name) {
  const auto before = processes_.find(pid);
  const bool is_known = before != processes_.end();
  // What the old program held is gone, and no leak.
  if (is_known) before->second->held_memory()->release(0, UINT64_MAX);
  return start(pid, time, std::move(name),
               current_root(pid, is_known ? before->second->target().root : own_root_));
}

ObservedProcess& ProcessTable::get(uint32_t pid) {
  if (const auto found = processes_.find(pid); found != processes_.end()) return *found->second;
  ObservedProcess& process = start(pid, 0, {}, current_root(pid, own_root_));
  refresh(pid);
  return process;
}

void ProcessTable::refresh(uint32_t pid) {
  if (!live_) return;
  const Journal::Entry entry(shared_.journal, Journal::Call{Journal::Call::To::refresh, pid});
  const std::vector<MapsEntry> maps = read_maps(pid, shared_.machine);
  const bool is_new_program = has_run_exec(get(pid).target(), maps);
  ObservedProcess& process = is_new_program ? exec(pid, 0, {}) : get(pid);
  const Target& target = process.target();
  const std::vector<uint32_t> threads = list_living_threads(pid, shared_.machine);
  for (const auto& [tid, name] : std::map(target.thread_names)) {
    if (!std::binary_search(threads.begin(), threads.end(), tid)) process.remove_thread(tid);
  }
  for (const uint32_t tid : threads) {
    if (!target.thread_names.contains(tid))
      process.add_thread(tid, read_thread_name(pid, tid, shared_.machine));
  }
  if (!threads.empty() && !target.thread_names.contains(target.pid)) {
    process.mutable_target().root = current_root(threads.front(), target.root);
  }
  if (process.executable().empty() && !threads.empty())
    process.set_executable(std::string(without_deleted(read_executable(threads.front(), shared_.machine))));
  for (const MapsEntry& entry : maps) {
    if (entry.executable && !describes(target.mappings.find(entry.start), entry, true))
      on(0, to_map_event(pid, entry));
  }
}

// The binary whose code `anonymous` would hold, if it is a copy that has taken that code's place.
std::optional<Mapping> ProcessTable::original_of(const ObservedProcess& process, const Mapping& anonymous) {
  const Target& target = process.target();
  const auto& displaced = process.displaced.all();
  if (const auto old = displaced.upper_bound(anonymous.start);
      old != displaced.end() && old->start < anonymous.end)
    return *old;
  // We did not see the move. Usually the code below a huge page's boundary has stayed.
  if (const Mapping* below = target.mappings.find(anonymous.start - 1); below != nullptr && below->image)
    return *below;
  // Or else all of the program's has gone, which is the lowest, and so among the first that we hear of.
  constexpr size_t kFirstFew = 4;
  if (!live_ || target.mappings.all().size() > kFirstFew) return std::nullopt;
  const std::vector<MapsEntry> maps = read_maps(target.pid, shared_.machine);
  const auto below = std::ranges::find(maps, anonymous.start, &MapsEntry::end);
  if (below == maps.end() || below->inode == 0 || below->writable) return std::nullopt;
  Mapping original{.start = anonymous.start,
                   .end = anonymous.end,
                   .file_offset = FileOffset{raw(below->file_offset) + (below->end - below->start)},
                   .path = below->path};
  images_.resolve(target, original, {below->inode});
  return original;
}

void ProcessTable::on(Nanoseconds time, const MapEvent& event) {
  ObservedProcess& process = get(event.pid);
  Mapping mapping{.start = event.start,
                  .end = event.end,
                  .file_offset = event.file_offset,
                  .path = event.path,
                  .time = time,
                  .uncertain = event.uncertain};
  images_.resolve(process.target(), mapping, {event.inode, event.build_id, event.inode_generation});
  add(process, mapping);
  if (mapping.image || mapping.uncertain) return;
  const auto original = original_of(process, mapping);
  if (const auto moved = original ? moved_code(process.target().memory, mapping, *original) : std::nullopt)
    add(process, *moved);
}

void ProcessTable::add(ObservedProcess& process, const Mapping& mapping) {
  process.mutable_target().mappings.add(mapping, [&](const Mapping& old) {
    on_unload_(process, old, mapping.time);
    if (old.image && !mapping.image) process.displaced.add(old, [](const Mapping& /*older*/) {});
  });
  // The kernel maps the program first, and /proc/PID/exe may be the next one's by now.
  if (process.executable().empty() && may_be_program(mapping)) process.set_executable(mapping.path);
  if (!mapping.uncertain) process.offer(mapping);
}

void ProcessTable::on(Nanoseconds time, const ForkEvent& event) {
  ObservedProcess& parent = get(event.parent_pid);
  const auto& names = parent.target().thread_names;
  const auto creator = names.find(event.parent_tid);
  const std::string name = creator != names.end() ? creator->second : parent.name();
  if (event.pid == event.parent_pid) {
    parent.add_thread(event.tid, name);
    return;
  }
  ObservedProcess& child = start(event.pid, time, name, parent.target().root);
  child.add_thread(event.tid, name);
  child.set_executable(parent.executable());
  child.mutable_target().mappings = parent.target().mappings;
  for (const Mapping& mapping : child.target().mappings.all()) mapping.recorded = false;
  for (const Mapping& mapping : child.target().mappings.all()) child.offer(mapping);
}

void ProcessTable::on(Nanoseconds time, const NameEvent& event) {
  if (event.exec) exec(event.pid, time, event.name).in_exec = true;
  get(event.pid).add_thread(event.tid, event.name);
}

void ProcessTable::on(Nanoseconds /*time*/, const ExitEvent& event) {
  const auto found = processes_.find(event.pid);
  if (found == processes_.end()) return;
  found->second->remove_thread(event.tid);
  found->second->saw_exit |= event.tid == event.pid;
}

void ProcessTable::sweep() {
  for (const uint32_t pid : std::exchange(dead_, {})) {
    if (const auto found = processes_.find(pid); found != processes_.end() && found->second->has_exited()) {
      processes_.erase(found);
    }
  }
  for (const auto& [pid, process] : processes_) {
    if (process->has_exited() && (live_ || process->saw_exit)) dead_.push_back(pid);
  }
  images_.trim();
}

}  // namespace hotline
