#pragma once

#include <csignal>

#include "capture/perf/event_spec.h"
#include "capture/ptrace/tracee.h"

// A perf event that signals its thread, which then stops for its tracer at the very instruction. It
// counts user time only, so it never interrupts a system call.

namespace hotline {

// Ignored by default, so one that is left over when the recorder is killed does no harm.
inline constexpr int kOverflowSignal = SIGURG;

// Leaves the thread to the timer if that fails.
void start_overflow_signals(Tracee& thread, const EventSpec& event);
// For a thread that has stopped for kOverflowSignal: false if the signal is the program's own.
bool is_overflow_signal(const Tracee& thread);
bool blocks_overflow_signal(const Tracee& thread);
// Hands a thread to the timer if it has run for a while with the signal blocked.
void check_overflow_signals(Tracee& thread, const EventSpec& event);

}  // namespace hotline
