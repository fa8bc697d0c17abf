// untabled SECONDS: ordinary work in the C library, in threads, a handler and assembly. Built without unwind
// tables, each part is hard in another way.

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "work.h"

static double seconds;
static volatile int worker_is_done;

SEPARATE void leaf(void) { SPIN(100000); }

SEPARATE int compare(const void* left, const void* right) { return strcmp(left, right) < 0 ? -1 : 1; }

SEPARATE void in_library(void) {
  enum { kRows = 300, kWidth = 48 };
  FOR_CPU_SECONDS(seconds) {
    char* rows = malloc(kRows * kWidth);
    for (int i = 0; i < kRows; ++i) snprintf(rows + i * kWidth, kWidth, "%x %g %s", rand(), i / 7.0, "text");
    qsort(rows, kRows, kWidth, compare);
    free(rows);
  }
}

// It never returns, and only a table leads to its cases.
SEPARATE void* worker(void* unused) {
  for (unsigned turn = 0;; ++turn) {
    switch (turn % 6) {
      case 0:
        leaf();
        break;
      case 1:
        SPIN(50000);
        break;
      case 2:
        SPIN(60000);
        leaf();
        break;
      case 3:
        SPIN(70000);
        break;
      case 4:
        SPIN(80000);
        break;
      case 5:
        worker_is_done = seconds_on(CLOCK_THREAD_CPUTIME_ID) > seconds;
    }
    if (worker_is_done) pause();
  }
}

SEPARATE void handler(int number) { FOR_CPU_SECONDS(seconds) leaf(); }

SEPARATE void in_signal(void) {
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
  NO_TAIL_CALL;
}

// It realigns its stack, keeps the old one in a slot, and uses the frame pointer for counting.
void by_hand(void);
__asm__(
    ".text; .globl by_hand; .type by_hand, @function; by_hand:\n"
    "  push %rbp; mov %rsp, %rax; sub $200, %rsp; and $-64, %rsp; mov %rax, 8(%rsp); mov $100000, %ebp\n"
    "1: push %rax; imul %rax, %rax; pop %rax; dec %ebp; jnz 1b\n"
    "  call leaf; mov 8(%rsp), %rsp; pop %rbp; ret\n"
    ".size by_hand, . - by_hand");

SEPARATE void in_assembly(int size) {
  volatile char variable[size];
  variable[0] = 1;
  FOR_CPU_SECONDS(seconds) by_hand();
  variable[1] = variable[0];
}

SEPARATE __attribute__((noreturn)) void at_the_end(void) {
  FOR_CPU_SECONDS(seconds) leaf();
  exit(0);
}

int main(int argc, char** argv) {
  seconds = atof(argv[1]);
  pthread_t thread;
  pthread_create(&thread, NULL, worker, NULL);
  in_library();
  in_signal();
  in_assembly(100 * argc);
  while (!worker_is_done) usleep(1000);
  at_the_end();
}
