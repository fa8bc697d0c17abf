// sleeper SECONDS WORK_MICROSECONDS [IDLE_THREADS]: sleeps three times as long as it works. Prints the
// percentage of its time that it really spent in nap().

#include <pthread.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "work.h"

static int failures;

SEPARATE void work(double seconds) {
  for (const double end = seconds_on(CLOCK_MONOTONIC) + seconds; seconds_on(CLOCK_MONOTONIC) < end;)
    SPIN(5000);
}

SEPARATE void nap(double seconds) { failures += usleep((useconds_t)(seconds * 1e6)) != 0; }

SEPARATE void* idle(void* unused) {
  struct epoll_event event;
  for (const int poller = epoll_create1(0);; ++failures) epoll_wait(poller, &event, 1, -1);
  return unused;
}

int main(int argc, char** argv) {
  prctl(PR_SET_TIMERSLACK, 1);
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 17);
  pthread_t thread;
  for (int i = 0; argc > 3 && i < atoi(argv[3]); ++i) pthread_create(&thread, &small, idle, NULL);
  puts("started");
  fflush(stdout);

  const double slice = atof(argv[2]) / 1e6;
  const double start = seconds_on(CLOCK_MONOTONIC);
  double napped = 0;
  double now = start;
  while (now < start + atof(argv[1])) {
    work(slice);
    const double before = seconds_on(CLOCK_MONOTONIC);
    nap(3 * slice);
    now = seconds_on(CLOCK_MONOTONIC);
    napped += now - before;
  }
  printf("napped %.1f\n", 100 * napped / (now - start));
  return failures;
}
