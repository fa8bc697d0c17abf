// Built as a program and, with -DLIBRARY, as the library that it opens. A second thread gives each variable
// a known value, prints its thread pointer and its key, and waits.

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

__thread char padding[24] = "before the variable";

#ifdef LIBRARY

__thread long in_library;
void set_library(long value) { in_library = value; }

#else

__thread long in_program __attribute__((aligned(64)));

static void* run(void* set_library) {
  pthread_key_t key;
  pthread_key_create(&key, NULL);
  pthread_key_create(&key, NULL);
  in_program = 11;
  pthread_setspecific(key, (void*)22);
  if (set_library != NULL) ((void (*)(long))set_library)(33);
  printf("%lu %u started\n", (unsigned long)pthread_self(), key);
  fflush(stdout);
  for (;;) pause();
}

int main(int argc, char** argv) {
  pthread_t thread;
  pthread_create(&thread, NULL, run, argc > 1 ? dlsym(dlopen(argv[1], RTLD_NOW), "set_library") : NULL);
  return pthread_join(thread, NULL);
}

#endif
