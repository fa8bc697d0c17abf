// usage: known_bytes MEGABYTES [THREADS]
// Allocates known shares at random, in blocks of unlike sizes, and keeps only what leak() takes.

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define SITE __attribute__((noipa)) static

static size_t share;
static _Atomic size_t allocated, leaked;
static void* volatile sink;

SITE void pass(void* block) {
  sink = block;
  free(block);
}

SITE size_t small(void) {
  for (int i = 0; i < 50; ++i) pass(malloc(40));  // 40%
  return 2000;
}

SITE size_t zeroed(void) {
  for (int i = 0; i < 5; ++i) pass(calloc(10, 20));  // 20%
  return 1000;
}

SITE size_t large(unsigned* seed) {
  if (rand_r(seed) % 8 != 0) return 0;
  pass(realloc(NULL, 12000));  // 30%
  return 12000;
}

SITE size_t leak(void) {
  sink = malloc(500);  // 10%
  return 500;
}

SITE void* work(void* number) {
  unsigned seed = (size_t)number;
  size_t bytes = 0, kept = 0;
  while (bytes + kept < share) {
    bytes += small() + zeroed() + large(&seed);
    kept += leak();
  }
  allocated += bytes + kept;
  leaked += kept;
  return NULL;
}

// More than the leak, held for most of the run.
SITE void* borrow(size_t size) { return sink = malloc(size); }

int main(int argc, char** argv) {
  const size_t threads = argc > 2 ? atoi(argv[2]) : 1;
  share = (size_t)atoi(argv[1]) * 1000000 / threads;
  void* borrowed = borrow(share / 4);
  pthread_t others[threads];
  for (size_t i = 1; i < threads; ++i) pthread_create(&others[i], NULL, work, (void*)i);
  work(NULL);
  for (size_t i = 1; i < threads; ++i) pthread_join(others[i], NULL);
  free(borrowed);
  printf("allocated %zu leaked %zu\n", allocated + share / 4, leaked);
}
