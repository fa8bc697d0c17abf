// hostile MODE: a target that tries to hang the recorder, crash it, or make it read what it should not.

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "work.h"

// Loads a library, and at once puts something else at its path.
SEPARATE void swap_library(const char* library, const char* link_to) {
  void (*run)(double) = (void (*)(double))dlsym(dlopen(library, RTLD_NOW), "plugin_run");
  unlink(library);
  if ((link_to ? symlink(link_to, library) : mkfifo(library, 0666)) != 0) exit(1);
  puts("started");
  fflush(stdout);
  run(60);
  NO_TAIL_CALL;
}

// Maps a large library as code, and cuts the file short while the recorder has it mapped too.
SEPARATE void shrink_library(const char* library) {
  void (*run)(double) = (void (*)(double))dlsym(dlopen(library, RTLD_NOW), "plugin_run");
  run(0.03);
  if (truncate(library, 0) != 0) exit(1);
  BURN(0.2);
  _exit(0);
}

// Runs on a stack whose every word points at itself, or at code.
SEPARATE void garbage_stack(void) {
  static void* stack[1 << 14];
  for (int round = 0; round < 200; ++round) {
    for (int i = 0; i < 1 << 14; ++i)
      stack[i] = (i + round) % 3 ? (char*)garbage_stack + rand() % 512 : (char*)&stack[i];
    __asm__ volatile(
        "mov %%rsp, %%r12; mov %%rbp, %%r13; mov %0, %%rsp; mov %0, %%rbp;"
        "mov $2000000, %%ecx; 1: dec %%ecx; jnz 1b; mov %%r12, %%rsp; mov %%r13, %%rbp"
        :
        : "a"(&stack[round])
        : "r12", "r13", "rcx", "memory");
  }
}

SEPARATE void many_mappings(void) {
  for (int i = 0; i < 20000; ++i)
    mmap(NULL, 4096, i % 2 ? PROT_EXEC : PROT_EXEC | PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  prctl(PR_SET_NAME, "\033]0;x\007\n;\xff");
  BURN(0.2);
}

int main(int argc, char** argv) {
  if (!strcmp(argv[1], "swap")) swap_library(argv[2], argv[3]);
  if (!strcmp(argv[1], "shrink")) shrink_library(argv[2]);
  if (!strcmp(argv[1], "garbage")) garbage_stack();
  if (!strcmp(argv[1], "mappings")) many_mappings();
  return 0;
}
