// Spends three quarters of its time in heavy() and a quarter in light().

#include <time.h>

static volatile unsigned long sink;
// Rounds of one length could fall in step with the timer.
static int stretch;

static inline __attribute__((always_inline)) void spin(int rounds) {
  for (int i = 0; i < rounds; ++i) sink = sink * 31 + i;
}

// Each keeps a local on the stack, so that it has a frame for a chain of frame pointers to show.
__attribute__((noinline)) void heavy(void) {
  volatile char local[256];
  local[0] = 1;
  spin(30000 * local[0] + 3 * stretch);
}

__attribute__((noinline)) void light(void) {
  volatile char local[256];
  local[0] = 1;
  spin(10000 * local[0] + stretch);
}

int main(void) {
  while (clock() < CLOCKS_PER_SEC / 2) {
    for (int i = 0; i < 20; ++i) {
      stretch = (stretch * 21 + 1) % 8192;
      heavy();
      light();
    }
  }
  return 0;
}
