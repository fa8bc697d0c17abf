// Takes two large blocks, and frees one of them two files later. The argument is a pattern of the files'
// names.

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

static size_t count_files(const char* pattern) {
  glob_t found;
  const size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
  globfree(&found);
  return count;
}

void* volatile kept;
void* volatile freed;

__attribute__((noinline)) void keep(void) { kept = malloc(50 << 20); }
__attribute__((noinline)) void borrow(void) { freed = malloc(80 << 20); }

int main(int argc, char** argv) {
  keep();
  if (argc < 2) return 0;
  borrow();
  for (const size_t first = count_files(argv[1]); count_files(argv[1]) < first + 2;) usleep(10000);
  free(freed);
  return 0;
}
