// brief_lives threads|forks [stop]: steady() works between the births of 1,000 children that each run for
// 0.3 ms in brief(). Both get the same CPU time. With "stop", it waits for SIGCONT first.

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static long rounds;

SEPARATE void steady(void) { SPIN(rounds); }

SEPARATE void* brief(void* unused) {
  SPIN(rounds);
  return unused;
}

int main(int argc, char** argv) {
  const double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
  SPIN(3000000);
  rounds = (long)(3000000 * 300e-6 / (seconds_on(CLOCK_THREAD_CPUTIME_ID) - start));
  if (argc > 2) wait_to_be_continued();
  for (int i = 0; i < 1000; ++i) {
    steady();
    if (!strcmp(argv[1], "threads")) {
      pthread_t thread;
      pthread_create(&thread, NULL, brief, NULL);
      pthread_join(thread, NULL);
    } else if (fork() == 0) {
      brief(NULL);
      _exit(0);
    } else {
      wait(NULL);
    }
  }
  return 0;
}
