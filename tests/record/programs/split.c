// split SECONDS [THREADS]: spends 50%, 30%, 15% and 5% of its time on four lines.

#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>

#include "work.h"

static double seconds;

INLINED void half(void) {
  SPIN(100000);  // 50 percent
}

INLINED void innermost(void) {
  SPIN(60000);  // 30 percent
}

INLINED void nested(void) { innermost(); }

SEPARATE void two_lines(void) {
  SPIN(30000);  // 15 percent
  SPIN(10000);  // one twentieth
}

SEPARATE void* run(void* name) {
  if (name) pthread_setname_np(pthread_self(), name);
  FOR_CPU_SECONDS(seconds) {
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
