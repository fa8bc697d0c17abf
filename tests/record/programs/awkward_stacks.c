// awkward_stacks MODE SECONDS: runs in one of the places where unwinding is hard.

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "work.h"

static double seconds;

SEPARATE void leaf(void) { BURN(seconds); }

SEPARATE void handler(int number) {
  leaf();
  NO_TAIL_CALL;
}

SEPARATE void in_signal(void) {
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
  NO_TAIL_CALL;
}

SEPARATE void* in_signal_stack(void* unused) {
  sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
  raise(SIGUSR1);
  return unused;
}

SEPARATE void in_signal_stacks(void) {
  pthread_t thread;
  in_signal_stack(NULL);
  pthread_create(&thread, NULL, in_signal_stack, NULL);
  pthread_join(thread, NULL);
}

SEPARATE void in_vdso(void) {
  FOR_CPU_SECONDS(seconds) {
    for (int i = 0; i < 10000; ++i) seconds_on(CLOCK_MONOTONIC);
  }
}

SEPARATE void in_plt(void) {
  FOR_CPU_SECONDS(seconds) {
    for (int i = 0; i < 100000; ++i) srand48(i);
  }
}

SEPARATE __attribute__((noreturn)) void never_returns(void) {
  leaf();
  exit(0);
}

// Its return address lies past its end.
SEPARATE void in_noreturn(void) { never_returns(); }

SEPARATE void in_realigned(int size) {
  volatile char aligned[64] __attribute__((aligned(256)));
  volatile char variable[size];
  aligned[0] = variable[0] = 1;
  leaf();
  variable[0] = aligned[0];
}

SEPARATE void descend(int depth) {
  volatile char frame[1000];
  frame[0] = 1;
  depth > 0 ? descend(depth - 1) : leaf();
  frame[1] = frame[0];
}

// Most of its pages are never touched.
SEPARATE void with_holes(void) {
  volatile char unused[200000];
  unused[0] = 1;
  leaf();
  unused[1] = unused[0];
}

SEPARATE void in_coroutine(void) {
  static ucontext_t caller, coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = calloc(1, 1 << 15), .ss_size = 1 << 15};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, leaf, 0);
  swapcontext(&caller, &coroutine);
}

int main(int argc, char** argv) {
  const char* mode = argv[1];
  seconds = atof(argv[2]);
  if (!strcmp(mode, "signal")) in_signal();
  if (!strcmp(mode, "signal-stack")) in_signal_stacks();
  if (!strcmp(mode, "vdso")) in_vdso();
  if (!strcmp(mode, "plt")) in_plt();
  if (!strcmp(mode, "noreturn")) in_noreturn();
  if (!strcmp(mode, "realigned")) in_realigned(argc * 100);
  if (!strcmp(mode, "coroutine")) in_coroutine();
  if (!strcmp(mode, "700kb")) descend(700);
  if (!strcmp(mode, "2mb")) descend(2000);
  if (!strcmp(mode, "holes")) with_holes();
  return 0;
}
