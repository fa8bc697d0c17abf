// without_perf COMMAND...: runs a command as a container would, with perf events denied.

#include <unistd.h>

#include "../../tests/support/deny_perf.h"

int main(int argc, char** argv) {
  deny_perf_events();
  execvp(argv[1], argv + 1);
  return 127;
}
