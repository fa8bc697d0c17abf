#pragma once

#include <signal.h>
#include <stdlib.h>
#include <time.h>

// Work that takes time in proportion to `rounds`, all of it on the line that says SPIN.
#define SPIN(rounds)                                                        \
  __asm__ volatile("mov %0, %%rcx; 1: imul %%rax, %%rax; dec %%rcx; jnz 1b" \
                   :                                                        \
                   : "r"((long)(rounds))                                    \
                   : "rax", "rcx")

#define SEPARATE __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
// After a call, keeps it from becoming a jump.
#define NO_TAIL_CALL __asm__ volatile("")

static inline double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static inline void wait_to_be_continued(void) { raise(SIGSTOP); }

// Repeats what follows until this thread has used that much more CPU time, however busy the machine is.
#define FOR_CPU_SECONDS(seconds)                                           \
  for (const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + (seconds); \
       seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)

#define BURN(seconds) FOR_CPU_SECONDS(seconds) SPIN(200000)
