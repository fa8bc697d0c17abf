// After a SIGUSR1, writes to a pipe until a sample cuts a write. Its reader then holds that write up until a
// second SIGUSR1, and the program says whether it came through whole.

#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "work.h"

enum { kSize = 4 << 20, kChunk = 1 << 20 };
static unsigned sent[kSize / 4], received[kSize / 4];
static int ends[2];
static sigset_t usr1;
static volatile int was_cut;

// A write that is being carried on sleeps in the vDSO.
static int writer_sleeps_in_vdso(void) {
  char text[256] = "running";
  const int file = open("/proc/self/syscall", O_RDONLY);
  while (strstr(text, "running") != NULL) usleep(200), text[pread(file, text, sizeof text - 1, 0)] = 0;
  close(file);
  return strtoul(strrchr(text, ' '), NULL, 16) - getauxval(AT_SYSINFO_EHDR) < 0x4000;
}

static void* receive(void* unused) {
  for (int number = 0; !was_cut;) {
    if (writer_sleeps_in_vdso()) {
      puts("the write was cut");
      was_cut = sigwait(&usr1, &number) == 0;
    }
    for (size_t got = 0; got < kSize;) got += read(ends[0], (char*)received + got, kSize - got);
  }
  return unused;
}

int main(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  sigaddset(&usr1, SIGUSR1);
  sigprocmask(SIG_BLOCK, &usr1, NULL);
  for (unsigned i = 0; i < kSize / 4; ++i) sent[i] = i;
  if (pipe(ends) != 0) return 1;
  fcntl(ends[1], F_SETPIPE_SZ, kChunk);
  puts("started");
  int number = 0;
  sigwait(&usr1, &number);
  pthread_t reader;
  pthread_create(&reader, NULL, receive, NULL);
  while (!was_cut) {
    if (write(ends[1], sent, kSize) != kSize) return puts("short");
  }
  pthread_join(reader, NULL);
  puts(memcmp(sent, received, kSize) == 0 ? "whole" : "wrong bytes");
  return 0;
}
