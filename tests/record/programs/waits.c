// Threads that each wait for ever in one way, and bear its name.

#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

static int sockets[2];
static int pipes[2];
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

static long read_from(int fd) { return read(fd, &(long){0}, sizeof(long)); }

static long mutex(void) { return pthread_mutex_lock(&held); }
static long file_lock(void) { return flock(open("/proc/self/exe", O_RDONLY), LOCK_EX); }
static long socket_read(void) { return read_from(sockets[0]); }
static long socket_poll(void) {
  return poll((struct pollfd[]){{pipes[0], POLLIN}, {sockets[0], POLLIN}}, 2, -1);
}
static long pipe_read(void) { return read_from(pipes[0]); }
static long nap(void) { return sleep(1000); }
static long empty_poll(void) { return poll(NULL, 0, 1000000); }
static long timer_read(void) { return read_from(timerfd_create(CLOCK_MONOTONIC, 0)); }
static long event_read(void) { return read_from(eventfd(0, 0)); }
static long child_wait(void) { return fork() == 0 ? pause() : wait(NULL); }

static long socket_epoll(void) {
  const int epoll = epoll_create1(0);
  epoll_ctl(epoll, EPOLL_CTL_ADD, sockets[0], &(struct epoll_event){EPOLLIN});
  return epoll_wait(epoll, &(struct epoll_event){0}, 1, -1);
}

static long pipe_select(void) {
  fd_set set;
  FD_ZERO(&set);
  FD_SET(pipes[0], &set);
  return select(pipes[0] + 1, &set, NULL, NULL, NULL);
}

static long listener(void) {
  const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
  const struct sockaddr any_name = {AF_UNIX};
  return bind(fd, &any_name, sizeof any_name.sa_family) || listen(fd, 1) || accept(fd, NULL, NULL);
}

static void* call(void* function) { return (void*)((long (*)(void))function)(); }

int main(void) {
  pthread_t thread;
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) || pipe(pipes) || mutex() || file_lock()) return 1;
#define START(function) pthread_create(&thread, NULL, call, function), pthread_setname_np(thread, #function)
  START(mutex), START(file_lock), START(socket_read), START(socket_poll), START(socket_epoll);
  START(pipe_read), START(pipe_select), START(nap), START(empty_poll), START(timer_read);
  START(event_read), START(child_wait), START(listener);
  puts("started");
  fflush(stdout);
  return pthread_join(thread, NULL);
}
