// lifetimes MODE [ARGUMENT...]: changes its threads, processes and mappings while it works.

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

SEPARATE void in_fork(void) { BURN(0.1); }
SEPARATE void before_exec(void) { BURN(0.101); }
SEPARATE void short_child(void) { BURN(0.01); }
SEPARATE void after_deletion(void) { BURN(0.2); }

SEPARATE void* outlives_main(void* library) {
  BURN(0.1);
  ((void (*)(double))dlsym(dlopen(library, RTLD_NOW), "plugin_run"))(0.1);
  return NULL;
}

SEPARATE void* too_short_to_sample(void* unused) {
  FOR_CPU_SECONDS(0.0003) SPIN(1000);
  return unused;
}

SEPARATE void* short_nap(void* unused) {
  usleep(300);
  return unused;
}

INLINED void* run_plugin(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  void (*run)(double) = (void (*)(double))dlsym(library, "plugin_run");
  run(0.2);
  dlclose(library);
  return run;
}

SEPARATE void* first_round(const char* path) { return run_plugin(path); }
SEPARATE void* second_round(const char* path, int unlike_first) {
  return (char*)run_plugin(path) + unlike_first;
}

int main(int argc, char** argv) {
  const char* mode = argv[1];
  pthread_t thread;
  if (!strcmp(mode, "fork-exec")) {
    if (fork() == 0) return in_fork(), 0;
    wait(NULL);
    before_exec();
    execv(argv[2], argv + 2);
  } else if (!strcmp(mode, "children")) {
    for (int i = 0; i < 30; ++i) {
      if (fork() == 0) execl(argv[0], argv[0], "child", NULL);
      wait(NULL);
    }
  } else if (!strcmp(mode, "child")) {
    short_child();
  } else if (!strcmp(mode, "short-threads")) {
    for (int i = 0; i < 1000; ++i)
      pthread_create(&thread, NULL, too_short_to_sample, NULL), pthread_join(thread, NULL);
  } else if (!strcmp(mode, "short-naps")) {
    for (int i = 0; i < 1000; ++i) pthread_create(&thread, NULL, short_nap, NULL), pthread_join(thread, NULL);
  } else if (!strcmp(mode, "main-exits")) {
    pthread_create(&thread, NULL, outlives_main, argv[2]);
    pthread_exit(NULL);
  } else if (!strcmp(mode, "plugins")) {
    void* first = first_round(argv[2]);
    puts(first == second_round(argv[3], argc - 4) ? "same address" : "another address");
  } else if (!strcmp(mode, "replace-self")) {
    rename(argv[2], argv[0]);
    after_deletion();
  } else if (!strcmp(mode, "unpack")) {
    rename(argv[2], "unpacked.so");
    void* library = dlopen("./unpacked.so", RTLD_NOW);
    unlink("unpacked.so");
    ((void (*)(double))dlsym(library, "plugin_run"))(60);
  } else if (!strcmp(mode, "plugin-forever")) {
    void (*run)(double) = (void (*)(double))dlsym(dlopen(argv[2], RTLD_NOW), "plugin_run");
    puts("started");
    fflush(stdout);
    run(60);
  }
  return 0;
}
