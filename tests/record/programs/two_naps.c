// two_naps SECONDS SHORT_MICROSECONDS LONG_MICROSECONDS: takes the two naps by turns.

#include <sys/prctl.h>
#include <unistd.h>

#include "work.h"

static int failures;

SEPARATE void short_nap(int microseconds) { failures += usleep(microseconds) != 0; }
SEPARATE void long_nap(int microseconds) { failures += 2 * (usleep(microseconds) != 0); }

int main(int argc, char** argv) {
  prctl(PR_SET_TIMERSLACK, 1);
  for (const double end = seconds_on(CLOCK_MONOTONIC) + atof(argv[1]); seconds_on(CLOCK_MONOTONIC) < end;) {
    short_nap(atoi(argv[2]));
    long_nap(atoi(argv[3]));
  }
  return failures;
}
