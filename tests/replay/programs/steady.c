// Each steady.* program reaches the stack that its .txt file shows, says "ready", and stays there.

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static inline __attribute__((always_inline)) void spin(void) { __asm__ volatile("1: jmp 1b"); }

static int compare(const void* left, const void* right) {
  puts("ready"), fflush(stdout);
  spin();
  return left < right;
}

static void handler(int number) {
  int pair[2] = {number, 0};
  qsort(pair, 2, sizeof *pair, compare);
}

int main(void) {
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
  return 0;
}
