// A JIT of one loop. It runs that for equal times as "first", as "second" at the same address, and then
// moved elsewhere. Usage: toy_jit map|dump|buffered|held|steady|killed|stale|foreign|silent|wait|brief

#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
static const unsigned char kLoop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
static FILE* out;
static int is_dump, is_buffered;

static void put32(uint32_t value) { fwrite(&value, sizeof value, 1, out); }
static void put64(uint64_t value) { fwrite(&value, sizeof value, 1, out); }

static void begin_record(uint32_t type, size_t size) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  put32(type), put32(16 + size), put64(now.tv_sec * 1000000000ULL + now.tv_nsec);
}

static void put_line(const char* address, uint32_t line) {
  put64((uintptr_t)address), put32(line), put32(0), fwrite("toy.src", 8, 1, out);
}

static void load(char* code, const char* name, uint32_t line) {
  memcpy(code, kLoop, sizeof kLoop);
  if (!is_dump) {
    fprintf(out, "%lx %zx %s\n", (uintptr_t)code, sizeof kLoop, name);
    return;
  }
  begin_record(2, 16 + 2 * 24), put64((uintptr_t)code), put64(2), put_line(code, 1), put_line(code + 4, line);
  begin_record(0, 40 + strlen(name) + 1 + sizeof kLoop), put32(getpid()), put32(getpid());
  put64((uintptr_t)code), put64((uintptr_t)code), put64(sizeof kLoop), put64(line);
  fwrite(name, strlen(name) + 1, 1, out), fwrite(kLoop, sizeof kLoop, 1, out);
}

static void move(char* from, char* to, uint64_t index) {
  if (!is_dump) return load(to, "second", 0);
  memcpy(to, from, sizeof kLoop);
  begin_record(1, 48), put32(getpid()), put32(getpid());
  put64((uintptr_t)to), put64((uintptr_t)from), put64((uintptr_t)to), put64(sizeof kLoop), put64(index);
}

__attribute__((noinline)) static void run(char* code) {
  if (!is_buffered) fflush(out);
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) ((void (*)(long))code)(1000000);
}

// Most of the time goes to the first and the last instructions.
__attribute__((noinline)) static void run_briefly(char* code) {
  fflush(out);
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;) {
    for (int i = 0; i < 100000; ++i) ((void (*)(long))code)(1);
  }
  usleep(300000);  // The code is read from the living process.
}

int main(int argc, char** argv) {
  const char* mode = argv[argc - 1];
  is_buffered = strcmp(mode, "buffered") == 0 || strcmp(mode, "held") == 0;
  is_dump =
      is_buffered || strcmp(mode, "steady") == 0 || strcmp(mode, "killed") == 0 || strcmp(mode, "dump") == 0;
  char path[64];
  snprintf(path, sizeof path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
  out = fopen(strcmp(mode, "silent") == 0 ? "/dev/null" : path, "w+");
  if (is_dump) {
    put32(0x4a695444), put32(1), put32(40), put32(62), put32(0), put32(getpid()), put64(0), put64(0);
    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0);
  }
  if (strcmp(mode, "foreign") == 0 && fchown(fileno(out), 12345, -1) != 0) return 1;
  char* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  load(code, "first", 10);
  if (strcmp(mode, "stale") == 0)
    fflush(out), futimens(fileno(out), (struct timespec[]){{1000, 0}, {1000, 0}});
  mprotect(code, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
  if (strcmp(mode, "wait") == 0) fflush(out);
  printf("%d %p\n", getpid(), code), fflush(stdout);
  if (strcmp(mode, "wait") == 0) pause();
  if (strcmp(mode, "steady") == 0) fflush(out), puts("ready"), fflush(stdout), ((void (*)(long))code)(0);
  if (strcmp(mode, "brief") == 0) return run_briefly(code), 0;

  run(code);
  if (strcmp(mode, "killed") == 0) {
    // The same loop in other bytes, of whose record only the start ever reaches the file.
    put32(0), memcpy(code, "\x55\x48\x89\xe5\x90\x48\x83\xef\x01\x75\xfa\x5d\xc3", 13);
    run(code), run(code), run(code);
    return 0;
  }
  if (!is_dump && strcmp(mode, "map") != 0) return 0;
  load(code, "second", 20);
  run(code);
  move(code, code + 1024, 20);
  run(code + 1024);
  if (strcmp(mode, "held") != 0) return 0;
  sigset_t go;
  sigemptyset(&go), sigaddset(&go, SIGUSR1), sigprocmask(SIG_BLOCK, &go, NULL);
  puts("holding"), fflush(stdout);
  sigwaitinfo(&go, NULL);
  return 0;
}
