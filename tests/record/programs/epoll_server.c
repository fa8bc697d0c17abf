// epoll_server SECONDS: works, waits in calls that fail with EINTR at the least excuse, and has children
// whose SIGCHLD it leaves ignored. Prints how many calls failed.

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

int main(int argc, char** argv) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  const struct timeval patience = {.tv_sec = 60};
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  char byte = 0;
  if (fork() == 0) {
    close(ends[0]);
    while (read(ends[1], &byte, 1) == 1 && write(ends[1], &byte, 1) == 1) {
    }
    _exit(0);
  }
  const int poller = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN};
  epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event);

  long failures = 0;
  FOR_CPU_SECONDS(atof(argv[1])) {
    for (int request = 0; request < 1000; ++request) {
      SPIN(100000);
      if (write(ends[0], &byte, 1) != 1) return 1;
      while (request % 2 == 0 && epoll_wait(poller, &event, 1, -1) < 0) ++failures;
      while (read(ends[0], &byte, 1) < 0) ++failures;
    }
    if (fork() == 0) usleep(1000), _exit(0);
    failures += epoll_wait(poller, &event, 1, 5) < 0;
    wait(NULL);
  }
  printf("%ld calls failed\n", failures);
  return 0;
}
