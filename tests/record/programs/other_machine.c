// Preloaded into Hotline, gives it the answers of another machine. The environment says which:
//
//   LINUX=510       perf events know only what that version did
//   POSSIBLE=64     so many CPUs are possible
//   ONLINE=192      so many are online; events on those that this machine lacks never fire
//   YAMA=1          kernel.yama.ptrace_scope, with no process a descendant of ours
//   PARANOIA=3      kernel.perf_event_paranoid, as Debian reads it

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(function) ((long (*)(long, ...))dlsym(RTLD_NEXT, function))

static long setting(const char* name, long otherwise) {
  return getenv(name) ? atol(getenv(name)) : otherwise;
}
static long refuse(int cause) { return errno = cause, -1; }

long sysconf(int name) {
  const long real = REAL("sysconf")(name);
  if (name == _SC_NPROCESSORS_CONF) return setting("POSSIBLE", setting("ONLINE", real));
  return name == _SC_NPROCESSORS_ONLN ? setting("ONLINE", real) : real;
}

static int file_of(const char* format, long number) {
  const int fd = memfd_create("answer", MFD_CLOEXEC);
  dprintf(fd, format, number);
  lseek(fd, 0, SEEK_SET);
  return fd;
}

int open(const char* path, int flags, ...) {
  if (getenv("ONLINE") && strstr(path, "/cpu/online")) return file_of("0-%ld\n", setting("ONLINE", 0) - 1);
  if (getenv("YAMA") && strstr(path, "/ptrace_scope")) return file_of("%ld\n", setting("YAMA", 0));
  if (getenv("PARANOIA") && strstr(path, "/perf_event_paranoid"))
    return file_of("%ld\n", setting("PARANOIA", 0));
  va_list rest;
  va_start(rest, flags);
  return (int)REAL("open")((long)path, flags, va_arg(rest, int));
}

static long open_event(struct perf_event_attr event, long pid, int cpu, long group, long flags) {
  const long version = setting("LINUX", 9999);
  if (setting("PARANOIA", 0) > 2) return refuse(EACCES);
  if ((version < 512 && event.build_id) || (version < 600 && (event.read_format & PERF_FORMAT_LOST))) {
    return refuse(EINVAL);
  }
  if (cpu >= REAL("sysconf")(_SC_NPROCESSORS_ONLN)) {
    cpu = 0;
    event.config = PERF_COUNT_SW_DUMMY;
    event.mmap = event.mmap2 = event.comm = event.task = event.context_switch = 0;
  }
  return REAL("syscall")(SYS_perf_event_open, &event, pid, cpu, group, flags);
}

long syscall(long number, ...) {
  va_list rest;
  va_start(rest, number);
  long a[6];
  for (int i = 0; i < 6; ++i) a[i] = va_arg(rest, long);
  if (number == SYS_perf_event_open)
    return open_event(*(struct perf_event_attr*)a[0], a[1], (int)a[2], a[3], a[4]);
  return REAL("syscall")(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

long process_vm_readv(long pid, long to, long to_count, long from, long from_count, long flags) {
  return getenv("YAMA") ? refuse(EPERM)
                        : REAL("process_vm_readv")(pid, to, to_count, from, from_count, flags);
}

long ptrace(long request, long pid, long address, long data) {
  return getenv("YAMA") ? refuse(EPERM) : REAL("ptrace")(request, pid, address, data);
}
