#pragma once

#include "capture/breakpoints/process_breakpoints.h"

namespace hotline {

// The breakpoints of all processes.
class Breakpoints {
 public:
  // Both throw the cause and the remedy.
  Breakpoints();
  void set(uint32_t pid, const std::vector<Breakpoint>& breakpoints, HitRoute route);
  void drop(uint32_t pid) { processes_.erase(pid); }

  // Hears of threads. Gives a note if one cannot have its breakpoints.
  std::optional<NoteEvent> on_event(Nanoseconds time, const Event& event);
  // See ProcessBreakpoints.
  int64_t weigh(const Snapshot& hit);
  void before_drain();
  void after_drain(Nanoseconds time, EventSink& sink);
  Nanoseconds patience() const;
  bool want_quiet() const;
  void stop();

 private:
  Nanoseconds trap_;
  std::map<uint32_t, ProcessBreakpoints> processes_;
};

}  // namespace hotline
