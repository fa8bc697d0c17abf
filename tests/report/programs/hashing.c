// Spends its time on the line marked HOT, which is inlined into digest(). Runs for argv[1] ms of CPU time.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline uint64_t scramble(uint64_t state, uint64_t divisor) {
  return state / divisor * 6364136223846793005ULL + 1442695040888963407ULL;  // HOT
}

__attribute__((noinline)) uint64_t digest(uint64_t state, uint64_t divisor) {
  for (int round = 0; round < 1000000; ++round) {
    state = scramble(state, divisor);  // CALL
  }
  return state;
}

void never_called(void) { puts("UNSAMPLED"); }

int main(int argc, char** argv) {
  uint64_t state = 1;
  while (clock() < atol(argv[1]) * (CLOCKS_PER_SEC / 1000)) state = digest(state, argc + 1);
  return state == 0;
}
