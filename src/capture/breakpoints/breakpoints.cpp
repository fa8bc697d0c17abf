#include "capture/breakpoints/breakpoints.h"

#include <algorithm>

#include "base/error.h"
#include "capture/breakpoints/debug_registers.h"

namespace hotline {

Breakpoints::Breakpoints() : trap_(try_breakpoint()) {}

void Breakpoints::set(uint32_t pid, const std::vector<Breakpoint>& breakpoints, HitRoute route) {
  if (processes_.contains(pid) && processes_.at(pid).update(breakpoints)) return;
  drop(pid);
  processes_.try_emplace(pid, pid, breakpoints, route, trap_);
}

std::optional<NoteEvent> Breakpoints::on_event(Nanoseconds time, const Event& event) {
  if (const auto* exit = std::get_if<ExitEvent>(&event); exit != nullptr && processes_.contains(exit->pid))
    processes_.at(exit->pid).on_exit(exit->tid);
  const auto* fork = std::get_if<ForkEvent>(&event);
  if (fork == nullptr || fork->pid != fork->parent_pid || !processes_.contains(fork->pid))
    return std::nullopt;
  try {
    processes_.at(fork->pid).on_fork(time, *fork);
    return std::nullopt;
  } catch (const Error& refusal) {
    return NoteEvent{fmt::format("some threads' memory is not measured: {}", refusal.what()), fork->pid};
  }
}

int64_t Breakpoints::weigh(const Snapshot& hit) {
  const auto found = processes_.find(hit.pid);
  return found != processes_.end() ? found->second.weigh(hit.time, hit.registers.pc()) : 0;
}

void Breakpoints::before_drain() {
  for (auto& [pid, process] : processes_) process.before_drain();
}

void Breakpoints::after_drain(Nanoseconds time, EventSink& sink) {
  std::vector<MissedHitsEvent> missed;
  for (auto& [pid, process] : processes_) process.after_drain(time, missed);
  // Only now, since whoever hears of them may drop a process's breakpoints.
  for (const MissedHitsEvent& event : missed) sink.on_event(time, event);
}

Nanoseconds Breakpoints::patience() const {
  Nanoseconds deadline = UINT64_MAX;
  for (const auto& [pid, process] : processes_) deadline = std::min(deadline, process.deadline());
  return deadline - std::min(deadline, clock_now());
}

bool Breakpoints::want_quiet() const {
  return std::ranges::any_of(processes_, [](const auto& each) { return each.second.wants_quiet(); });
}

void Breakpoints::stop() {
  for (auto& [pid, process] : processes_) process.stop();
}

}  // namespace hotline
