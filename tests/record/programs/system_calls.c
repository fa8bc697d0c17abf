// system_calls SECONDS: makes a system call every 10 µs, and spends 20%, 60% and 20% of the time between.

#include <sys/syscall.h>
#include <unistd.h>

#include "work.h"

SEPARATE void after_call(long rounds) { SPIN(rounds); }
SEPARATE void between_calls(long rounds) { SPIN(3 * rounds); }
SEPARATE void before_call(long rounds) { SPIN(rounds + 1); }

int main(int argc, char** argv) {
  const double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
  SPIN(5000000);
  const long rounds = (long)(5000000 * 2e-6 / (seconds_on(CLOCK_THREAD_CPUTIME_ID) - start));
  FOR_CPU_SECONDS(atof(argv[1])) {
    for (int i = 0; i < 1000; ++i) {
      syscall(SYS_getppid);
      after_call(rounds);
      between_calls(rounds);
      before_call(rounds);
    }
  }
  return 0;
}
