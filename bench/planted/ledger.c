// Four clerks write under one lock, while a pool of eight has nothing to do.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER, queue = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static double end, planted, busy;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static void* clerk(void* unused) {
  for (double start; (start = now()) < end;) {
    pthread_mutex_lock(&ledger);  // planted
    planted += now() - start;
    usleep(5000);
    busy += now() - start;
    pthread_mutex_unlock(&ledger);
  }
  return unused;
}

static void* pool_worker(void* unused) {
  pthread_mutex_lock(&queue);
  for (;;) pthread_cond_wait(&has_work, &queue);
  return unused;
}

int main(int count, char** arguments) {
  pthread_t threads[12];
  end = now() + atof(arguments[count - 1]);
  for (int i = 0; i < 12; i++) pthread_create(&threads[i], NULL, i < 4 ? clerk : pool_worker, NULL);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  printf("%f %f\n", planted, busy);
}
