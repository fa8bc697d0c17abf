// bare_stop HZ COMMAND...: the least that any tracer does for a sample. A perf event signals the command's
// main thread, which stops, and is let go at once. Nothing is read.

#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const pid_t child = fork();
  if (child == 0) {
    ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    execv(argv[2], argv + 2);
    _exit(127);
  }
  struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                  .size = sizeof clock,
                                  .config = PERF_COUNT_SW_CPU_CLOCK,
                                  .sample_period = 1000000000 / atoi(argv[1]),
                                  .exclude_kernel = 1};
  const int event = (int)syscall(SYS_perf_event_open, &clock, child, -1, -1, 0);
  if (fcntl(event, F_SETOWN, child) != 0 || fcntl(event, F_SETSIG, SIGURG) != 0 ||
      fcntl(event, F_SETFL, O_ASYNC) != 0) {
    perror("bare_stop");
    return 1;
  }
  int status = 0;
  while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) ptrace(PTRACE_CONT, child, NULL, NULL);
  return WEXITSTATUS(status);
}
