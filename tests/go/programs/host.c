// Loads a build of steady/ as a library, and calls it.

#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void (*called_by_c)(int) = (void (*)(int))dlsym(dlopen(argv[argc - 1], RTLD_NOW), "calledByC");
  puts("ready"), fflush(stdout);
  called_by_c(0);
  return 1;
}
