// pause SECONDS [changing]: reads the clock under 60 frames (13 KB), and notes each gap above a microsecond.
// Prints the median gap in microseconds, and the percentage of its time that all gaps below 1 ms took.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_GAPS = 1 << 20 };
static int64_t gaps[MOST_GAPS];
static int gap_count;
static int64_t previous;

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void watch(int64_t length) {
  previous = now();
  for (const int64_t end = previous + length; previous < end;) {
    const int64_t time = now();
    if (time - previous > 1000 && gap_count < MOST_GAPS) gaps[gap_count++] = time - previous;
    previous = time;
  }
}

// Each bit of `path` chooses between two call sites.
__attribute__((noinline)) static void descend(int depth, unsigned path, int64_t length) {
  volatile char frame[170];
  frame[0] = (char)path;
  if (depth == 0) {
    watch(length);
  } else if (path >> depth % 8 & 1) {
    descend(depth - 1, path, length);
    frame[1] = frame[0];
  } else {
    descend(depth - 1, path, length + 1);
    frame[2] = frame[0];
  }
}

static int compare(const void* a, const void* b) {
  return (*(int64_t*)a > *(int64_t*)b) - (*(int64_t*)a < *(int64_t*)b);
}

int main(int argc, char** argv) {
  for (int i = 0; i < MOST_GAPS; i += 512) ((volatile int64_t*)gaps)[i] = 0;
  puts("started");
  fflush(stdout);
  const int64_t length = (int64_t)(atof(argv[1]) * 1e9);
  for (const int64_t end = now() + length; now() < end;)
    descend(60, argc > 2 ? (unsigned)rand() : 0, argc > 2 ? 100000 : length);
  qsort(gaps, (size_t)gap_count, sizeof *gaps, compare);
  double lost = 0;
  for (int i = 0; i < gap_count && gaps[i] < 1000000; ++i) lost += (double)gaps[i];
  printf("%.3f %.3f\n", (double)gaps[gap_count / 2] / 1e3, 100 * lost / (double)length);
  return 0;
}
