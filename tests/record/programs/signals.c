// Sends itself signals while it works, stops a child and continues it, and says what came of it.

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static volatile int received[NSIG];

static void count(int number) { ++received[number]; }

static volatile int failures;

static void* wait_for_ever(void* unused) {
  struct epoll_event event;
  for (const int poller = epoll_create1(0);; ++failures) epoll_wait(poller, &event, 1, -1);
  return unused;
}

// SIGCONT to a process that is not stopped wakes nobody.
static void continue_while_running(void) {
  pthread_t thread;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  pthread_create(&thread, NULL, wait_for_ever, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  for (int i = 0; i < 5; ++i) usleep(10000), kill(getpid(), SIGCONT);
  usleep(10000);
  if (failures != 0) puts("SIGCONT failed a call");
}

int main(void) {
  const struct sigaction action = {.sa_handler = count};
  sigaction(SIGUSR1, &action, NULL);
  sigaction(SIGURG, &action, NULL);
  sigaction(SIGALRM, &action, NULL);
  for (int i = 0; i < 200; ++i) {
    SPIN(500000);
    kill(getpid(), SIGUSR1);
    kill(getpid(), SIGURG);
  }
  printf("%d SIGUSR1, %d SIGURG\n", received[SIGUSR1], received[SIGURG]);

  struct itimerval often = {{0, 5000}, {0, 5000}};
  setitimer(ITIMER_REAL, &often, NULL);
  struct epoll_event event;
  if (epoll_wait(epoll_create1(0), &event, 1, -1) < 0 && errno == EINTR) puts("a handler interrupts");
  alarm(0);

  const pid_t child = fork();
  while (child == 0) SPIN(1000);
  int status;
  kill(child, SIGSTOP);
  if (waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status)) puts("stopped");
  clockid_t clock;
  clock_getcpuclockid(child, &clock);
  const double used = seconds_on(clock);
  usleep(100000);
  if (seconds_on(clock) - used < 0.01) puts("stays stopped");
  kill(child, SIGCONT);
  if (waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status)) puts("continued");
  kill(child, SIGTERM);
  if (waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGTERM) puts("terminated");
  continue_while_running();
  return 7;
}
