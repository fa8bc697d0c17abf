// whole_calls SEED ROUNDS: makes large blocking calls of every kind while children keep ending, whose SIGCHLD
// it leaves ignored. Prints each call that was short, failed or moved the wrong bytes, and a sum of all that
// moved.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "work.h"

enum { kMost = 3 << 20, kParts = 7 };
static char sent[kMost], received[kMost];
static uint64_t moved;
static volatile int finished;

static void expect(const char* call, ssize_t result, size_t size) {
  if (result != (ssize_t)size) printf("%s gave %zd of %zu: %s\n", call, result, size, strerror(errno));
  moved += (uint64_t)result;
}

static struct iovec* in_parts(struct iovec* parts, char* bytes, size_t size) {
  for (size_t i = 0; i < kParts; ++i) {
    const size_t from = size * i * i / kParts / kParts, to = size * (i + 1) * (i + 1) / kParts / kParts;
    parts[i] = (struct iovec){bytes + from, to - from};
  }
  return parts;
}

struct Reader {
  int fd, way;
  size_t size;
  ssize_t result;
};

static void* receive(void* argument) {
  struct Reader* reader = argument;
  struct iovec parts[kParts];
  struct msghdr message = {.msg_iov = in_parts(parts, received, reader->size), .msg_iovlen = kParts};
  if (reader->way == 1) reader->result = recv(reader->fd, received, reader->size, MSG_WAITALL);
  if (reader->way == 2) reader->result = recvmsg(reader->fd, &message, MSG_WAITALL);
  for (ssize_t got = 1; reader->way == 0 && got > 0 && reader->result < (ssize_t)reader->size;
       reader->result += got)
    got = read(reader->fd, received + reader->result, reader->size - reader->result);
  return NULL;
}

static void connect_by_tcp(int ends[2]) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t length = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0), room = 200000;
  ends[1] = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
  if (bind(listener, (void*)&address, length) != 0 || listen(listener, 1) != 0 ||
      getsockname(listener, (void*)&address, &length) != 0 || connect(ends[1], (void*)&address, length) != 0)
    exit(1);
  ends[0] = accept(listener, NULL, NULL);
  close(listener);
}

static void connect_by_terminal(int ends[2]) {
  ends[0] = posix_openpt(O_RDWR | O_NOCTTY);
  unlockpt(ends[0]);
  ends[1] = open(ptsname(ends[0]), O_WRONLY | O_NOCTTY);
  struct termios raw;
  tcgetattr(ends[1], &raw);
  cfmakeraw(&raw);
  tcsetattr(ends[1], TCSANOW, &raw);
}

static void transfer(int ends[2], int is_socket, size_t size, int file) {
  struct Reader reader = {ends[0], is_socket ? (int)(random() % 3) : 0, size, 0};
  struct iovec parts[kParts];
  struct msghdr message = {.msg_iov = in_parts(parts, sent, size), .msg_iovlen = kParts};
  pthread_t thread;
  memset(received, 0, size);
  pthread_create(&thread, NULL, receive, &reader);
  const long way = random() % (is_socket ? 5 : 2);
  off_t offset = 0;
  const uint64_t moved_before = moved;
  if (way == 0) expect("write", write(ends[1], sent, size), size);
  if (way == 1) expect("writev", writev(ends[1], parts, kParts), size);
  if (way == 2) expect("send", send(ends[1], sent, size, 0), size);
  if (way == 3) expect("sendmsg", sendmsg(ends[1], &message, 0), size);
  if (way == 4) expect("sendfile", sendfile(ends[1], file, &offset, size), size);
  // Only to free the reader: a terminal that is closed can lose what it still holds.
  const int is_short = moved != moved_before + size;
  if (is_short) close(ends[1]);
  pthread_join(thread, NULL);
  if (!is_short) close(ends[1]);
  close(ends[0]);
  expect("the receiver", reader.result, size);
  if (memcmp(sent, received, size) != 0) printf("the bytes of way %ld differ\n", way);
}

static void read_device(const char* path, size_t size) {
  struct iovec parts[kParts];
  const int device = open(path, O_RDONLY);
  expect(path, read(device, received, size), size);
  expect(path, readv(device, in_parts(parts, received, size), kParts), size);
  close(device);
}

// Busy, so that it is sampled as its children end.
static void* keep_forking(void* unused) {
  while (!finished) {
    if (vfork() == 0) execl("/bin/true", "true", NULL), _exit(1);
    while (waitpid(-1, NULL, WNOHANG) == 0) SPIN(20000);
  }
  return unused;
}

static double waited_for_cpu(void) {
  double ran = 0, waited = 0;
  FILE* counts = fopen("/proc/thread-self/schedstat", "r");
  if (fscanf(counts, "%lf %lf", &ran, &waited) != 2) exit(1);
  fclose(counts);
  return 1e-9 * waited;
}

// Prints the length of each time-out, less what it waited for a CPU meanwhile.
static void* keep_timing_out(void* unused) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  const struct timeval patience = {.tv_usec = 400000};
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  struct epoll_event event;
  for (int turn = 0, poller = epoll_create1(0); !finished; ++turn) {
    const double start = seconds_on(CLOCK_MONOTONIC) - waited_for_cpu();
    const int timed_out = turn % 2 == 0 ? epoll_wait(poller, &event, 1, 400) == 0
                                        : read(ends[0], &event, 1) < 0 && errno == EAGAIN;
    const double length = seconds_on(CLOCK_MONOTONIC) - waited_for_cpu() - start;
    if (!timed_out) printf("a wait failed: %s\n", strerror(errno));
    fprintf(stderr, "timed out after %.3f\n", length);
  }
  return unused;
}

int main(int argc, char** argv) {
  srandom(atoi(argv[1]));
  for (size_t i = 0; i < kMost / sizeof(int); ++i) ((int*)sent)[i] = (int)random();
  const int file = memfd_create("sent", 0);
  expect("the file", write(file, sent, kMost), kMost);
  pthread_t forker, waiter;
  pthread_create(&waiter, NULL, keep_timing_out, NULL);
  pthread_create(&forker, NULL, keep_forking, NULL);
  for (int round = atoi(argv[2]); round > 0; --round) {
    const size_t size = 100000 + random() % (kMost - 100000);
    int ends[2];
    const long kind = random() % 6;
    if (kind == 0 && pipe2(ends, O_CLOEXEC) == 0) transfer(ends, 0, size, file);
    if (kind == 1 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0) transfer(ends, 1, size, file);
    if (kind == 2) connect_by_tcp(ends), transfer(ends, 1, size, file);
    if (kind == 3) connect_by_terminal(ends), transfer(ends, 0, size / 16, file);
    if (kind == 4) read_device("/dev/urandom", size / 4), read_device("/dev/zero", size);
    if (kind == 5) expect("getrandom", getrandom(received, size / 4, 0), size / 4);
  }
  finished = 1;
  pthread_join(forker, NULL);
  pthread_join(waiter, NULL);
  printf("%lu bytes\n", moved);
  return 0;
}
