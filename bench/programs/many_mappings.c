// many_mappings COUNT: maps a page of its own code that often, and works a little after each.

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(int argc, char** argv) {
  const int self = open("/proc/self/exe", O_RDONLY);
  for (int left = atoi(argv[argc - 1]); left > 0; --left) {
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, self, 4096) == MAP_FAILED) return 1;
    for (volatile int round = 0; round < 10000; ++round) continue;
  }
  return 0;
}
