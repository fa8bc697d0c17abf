#pragma once

#include "base/address.h"
#include "capture/perf/event_spec.h"

namespace hotline {

// Makes `attributes` those of a breakpoint that is off. Its value is a HitCounts.
perf_event_attr as_breakpoint(perf_event_attr attributes, Address address);

// How many of a thread's debug registers are taken on that CPU, or with -1 on any.
size_t count_taken_registers(uint32_t tid, int cpu);

// Tries a breakpoint on ourselves, and gives the time that its bare trap takes. Throws the cause and the
// remedy.
Nanoseconds try_breakpoint();

// Throws why the kernel has refused one, by errno.
[[noreturn]] void fail_breakpoint();

}  // namespace hotline
