// two_naps SECONDS SHORT_MICROSECONDS LONG_MICROSECONDS: takes the two naps by turns, and prints the
// percentage of the time that the short one took.

#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "work.h"

static int failures;

SEPARATE void short_nap(int microseconds) { failures += usleep(microseconds) != 0; }
SEPARATE void long_nap(int microseconds) { failures += 2 * (usleep(microseconds) != 0); }

int main(int argc, char** argv) {
  prctl(PR_SET_TIMERSLACK, 1);
  const double start = seconds_on(CLOCK_MONOTONIC);
  double now = start, in_short_naps = 0;
  for (; now < start + atof(argv[1]); now = seconds_on(CLOCK_MONOTONIC)) {
    short_nap(atoi(argv[2]));
    in_short_naps += seconds_on(CLOCK_MONOTONIC) - now;
    long_nap(atoi(argv[3]));
  }
  printf("%f\n", 100 * in_short_naps / (now - start));
  return failures;
}
