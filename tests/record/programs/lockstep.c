// lockstep SECONDS PERIOD: loops of two equal halves, whose rounds keep exact step with a period, in ns.
// Each loop takes that much CPU time, in a thread of its own.

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "work.h"

static double seconds;
static double period;

INLINED void spin_until(double time) {
  while (seconds_on(CLOCK_MONOTONIC) < time) SPIN(50);
}

SEPARATE void first(double until) {
  spin_until(until);
  SPIN(1);
}
SEPARATE void second(double until) {
  spin_until(until);
  SPIN(2);
}

INLINED void loop(double round) {
  const double origin = seconds_on(CLOCK_MONOTONIC);
  FOR_CPU_SECONDS(seconds) {
    // Rounds that fell in a wait for the CPU are skipped.
    double start = origin + round * (long)((seconds_on(CLOCK_MONOTONIC) - origin) / round);
    for (int i = 0; i < 50; ++i, start += round) first(start + round / 2), second(start + round);
  }
}

SEPARATE void* at(void* unused) { return loop(period), unused; }
SEPARATE void* half(void* unused) { return loop(period / 2), unused; }
SEPARATE void* twice(void* unused) { return loop(period * 2), unused; }
SEPARATE void* near(void* unused) { return loop(period * 0.9995), unused; }

// With a further argument, it waits for SIGCONT first.
int main(int argc, char** argv) {
  seconds = atof(argv[1]);
  period = atof(argv[2]) * 1e-9;
  if (argc > 3) wait_to_be_continued();
  void* (*const loops[])(void*) = {half, twice, near};
  at(NULL);
  for (int i = 0; i < 3; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, loops[i], NULL);
    pthread_join(thread, NULL);
  }
  return 0;
}
