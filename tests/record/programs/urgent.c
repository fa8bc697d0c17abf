// urgent COUNT: one thread sends another that many SIGURG, each after the one before has been handled.

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>

#include "work.h"

static sem_t handled;
static volatile int received, finished;

static void on_urgent(int number) {
  ++received;
  sem_post(&handled);
}

static void* spin(void* unused) {
  while (!finished) SPIN(1000);
  return unused;
}

int main(int argc, char** argv) {
  sem_init(&handled, 0, 0);
  signal(SIGURG, on_urgent);
  pthread_t thread;
  pthread_create(&thread, NULL, spin, NULL);
  const struct timespec patience = {.tv_sec = time(NULL) + 120};
  for (int left = atoi(argv[1]); left > 0; --left) {
    pthread_kill(thread, SIGURG);
    if (sem_timedwait(&handled, &patience) != 0) break;
  }
  finished = 1;
  pthread_join(thread, NULL);
  printf("%d SIGURG\n", received);
#ifdef LEAK
  for (int i = 0; i < 100; ++i) __asm__ volatile("" : : "r"(malloc(100)));
#endif
  return 0;
}
