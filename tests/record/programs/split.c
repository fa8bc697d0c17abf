// split SECONDS [THREADS]: spends 50%, 30%, 15% and 5% of its time on four lines.

#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>

#include "work.h"

static double seconds;
static __thread long percent;

INLINED void half(void) {
  SPIN(50 * percent);  // 50 percent
}

INLINED void innermost(void) {
  SPIN(30 * percent);  // 30 percent
}

INLINED void nested(void) { innermost(); }

SEPARATE void two_lines(void) {
  SPIN(15 * percent);  // 15 percent
  SPIN(5 * percent);   // one twentieth
}

SEPARATE void* run(void* name) {
  if (name) pthread_setname_np(pthread_self(), name);
  FOR_CPU_SECONDS(seconds) {
    // Rounds of one length could fall in step with the timer.
    percent = 1000 + (percent * 21 + 1) % 2048;
    half();
    nested();
    two_lines();
  }
  return NULL;
}

int main(int argc, char** argv) {
  seconds = atof(argv[1]);
  const int others = argc > 2 ? atoi(argv[2]) - 1 : 0;
  pthread_t threads[others + 1];
  for (int i = 0; i < others; ++i) pthread_create(&threads[i], NULL, run, "worker");
  puts("started");
  fflush(stdout);
  run(NULL);
  for (int i = 0; i < others; ++i) pthread_join(threads[i], NULL);
  return 0;
}
