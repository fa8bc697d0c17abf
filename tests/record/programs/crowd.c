// Work of known shares in ways that are hard to sample without perf events.

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

enum { kBriefThreads = 1500, kBriefRounds = 300000 };

SEPARATE void steady(void) { SPIN((long)kBriefThreads * kBriefRounds); }

SEPARATE void* brief(void* unused) {
  SPIN(kBriefRounds);
  return unused;
}

static void* idle(void* unused) {
  pause();
  return unused;
}

// The scheduler takes a CPU from a thread when that reads its CPU clock, which takes about 3% of its time
// here.
SEPARATE void* read_clocks(void* unused) {
  FOR_CPU_SECONDS(0.1) SPIN(50000);
  return unused;
}

SEPARATE void as_daemon(void) { BURN(0.3); }

int main(int argc, char** argv) {
  pthread_t threads[600];
  if (strcmp(argv[1], "brief-threads") == 0) {
    steady();
    for (int i = 0; i < 600; ++i) pthread_create(&threads[i], NULL, idle, NULL);
    for (int i = 0; i < kBriefThreads; ++i)
      pthread_create(threads, NULL, brief, NULL), pthread_join(*threads, NULL);
  } else if (strcmp(argv[1], "clocks") == 0) {
    for (int i = 0; i < 16; ++i) pthread_create(&threads[i], NULL, read_clocks, NULL);
    for (int i = 0; i < 16; ++i) pthread_join(threads[i], NULL);
  } else {
    int ends[2];
    if (pipe(ends) != 0) return 1;
    if (fork() == 0) {
      if (setsid() > 0 && fork() == 0) as_daemon();
      _exit(0);
    }
    close(ends[1]);
    return (int)read(ends[0], ends, 1);
  }
  return 0;
}
