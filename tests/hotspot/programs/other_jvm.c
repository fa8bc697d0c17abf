#include <time.h>

__attribute__((constructor)) void run_other_jvm(void) {
  while (clock() < CLOCKS_PER_SEC / 5) {
    for (volatile int i = 0; i < 100000; i++) {
    }
  }
}
