// Uses 1.3 seconds of CPU, which spans two intervals of a second.
#include <time.h>

__attribute__((noinline)) static void spin(void) {
  for (volatile int i = 0; i < 1000000; ++i) {
  }
}

int main(void) {
  while (clock() < CLOCKS_PER_SEC * 13 / 10) spin();
  return 0;
}
