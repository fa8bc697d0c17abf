// usage: hazards NAME [ARGUMENT]
// Allocates where a sampler could go wrong. Each function named take_* keeps 8 MB.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { BLOCKS = 8000, SIZE = 1000 };
static void* blocks[BLOCKS];
static void* volatile sink;

#define TAKE(name)                                             \
  __attribute__((noipa)) void name(void) {                     \
    for (int i = 0; i < BLOCKS; ++i) blocks[i] = malloc(SIZE); \
  }
TAKE(take_in_parent)
TAKE(take_in_child)
TAKE(take_in_raw_child)
TAKE(take_before_exec)
TAKE(take_after_exec)
TAKE(take_in_fiber)
TAKE(take_deep)
TAKE(take_in_plugin)
TAKE(take_in_sandbox)
TAKE(take_in_worker)

static void free_blocks(void) {
  for (int i = 0; i < BLOCKS; ++i) free(blocks[i]);
}

__attribute__((noipa)) static void churn(long count) {
  for (long i = 0; i < count; ++i) {
    errno = EDOM;
    free(sink = malloc(SIZE));
    if (errno != EDOM) abort();
  }
}

static void wait_for_children(void) {
  for (int status; wait(&status) > 0 || errno == EINTR;) {
    if (status != 0) abort();
  }
}

static void family(char* program) {
  take_in_parent();
  if (fork() == 0) free_blocks(), take_in_child(), exit(0);
  if (syscall(SYS_fork) == 0) free_blocks(), take_in_raw_child(), _exit(0);
  if (fork() == 0) take_before_exec(), execl(program, program, "after_exec", NULL), abort();
  wait_for_children();
}

static void* produce(void* pipe_end) {
  for (int i = 0; i < 4000; ++i) {
    void* block = malloc(10 * SIZE);
    if (write((size_t)pipe_end, &block, sizeof block) < 0) abort();
  }
  return NULL;
}

static void hand_over(void) {
  int ends[2];
  pthread_t threads[4];
  if (pipe(ends) != 0) abort();
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, produce, (void*)(size_t)ends[1]);
  void* block;
  for (int i = 0; i < 4 * 4000 && read(ends[0], &block, sizeof block) > 0; ++i) free(block);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
}

static volatile sig_atomic_t signals_left, is_child;

static void fork_in_handler(int number) {
  free(sink = malloc(number * SIZE));
  is_child = fork() == 0;
}

// With -rdynamic the sampler calls this, so the signal comes while it is at work. It also stops its clock.
int clock_gettime(clockid_t clock, struct timespec* time) {
  if (signals_left <= 0) return syscall(SYS_clock_gettime, clock, time);
  if (!is_child && --signals_left % 5 == 0) raise(SIGUSR1);
  *time = (struct timespec){1, 0};
  return 0;
}

// Each child goes on from where the signal came.
static void signals(void) {
  signal(SIGUSR1, fork_in_handler);
  churn(100);
  for (signals_left = 100; signals_left > 0 && !is_child;) churn(1);
  if (is_child) churn(100), _exit(0);
  wait_for_children();
  take_in_parent();
}

__attribute__((noipa)) static void recurse(int depth) {
  volatile char room[1000];
  room[0] = 0;
  depth == 0 ? take_deep() : recurse(depth - 1);
  sink = (void*)(size_t)room[0];
}

static void stacks(void) {
  enum { STACK = 64 << 10 };
  // With nothing readable above it.
  char* stack = mmap(NULL, 2 * STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(stack, STACK, PROT_READ | PROT_WRITE);
  static ucontext_t home, fiber;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
  fiber.uc_link = &home;
  makecontext(&fiber, take_in_fiber, 0);
  swapcontext(&home, &fiber);
  recurse(150);
}

static void plugin(const char* path, const char* function) {
  void* library = dlopen(path, RTLD_NOW);
  ((void (*)(void))dlsym(library, function))();
  dlclose(library);
}

static void sandbox(void) {
#define ALLOW(call) \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
  struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                 ALLOW(SYS_brk),
                                 ALLOW(SYS_mmap),
                                 ALLOW(SYS_getrandom),
                                 ALLOW(SYS_futex),
                                 ALLOW(SYS_getpid),
                                 ALLOW(SYS_rt_sigprocmask),
                                 ALLOW(SYS_restart_syscall),
                                 ALLOW(SYS_clock_gettime),
                                 ALLOW(SYS_exit_group),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof filter / sizeof *filter, filter});
  take_in_sandbox();
  exit(0);
}

static void say(const char* text) {
  puts(text);
  fflush(stdout);
}

static void wait_for(const char* gate) {
  while (access(gate, F_OK) != 0) usleep(1000);
}

// Between the two gates it takes more samples than the ring holds.
static void gated(void) {
  churn(1000);
  say("ready");
  wait_for("gate");
  for (int i = 0; i < 20000; ++i) free(sink = malloc((size_t)100000 << i / 2500));
  free_blocks();
  say("passed");
  wait_for("second gate");
  take_in_child();
  if (system("exit 0") != 0) abort();
}

static void* work_until_gate(void* unused) {
  prctl(PR_SET_NAME, "worker");
  take_in_worker();
  say("ready");
  wait_for("gate");
  return unused;
}

static void worker(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work_until_gate, NULL);
  pthread_join(thread, NULL);
}

int main(int argc, char** argv) {
  const char* name = argc > 1 ? argv[1] : "";
  if (strcmp(name, "family") == 0) family(argv[0]);
  if (strcmp(name, "after_exec") == 0) return take_after_exec(), 0;
  if (strcmp(name, "hand_over") == 0) hand_over();
  if (strcmp(name, "worker") == 0) worker();
  if (strcmp(name, "signals") == 0) signals();
  if (strcmp(name, "stacks") == 0) stacks();
  if (strcmp(name, "plugin") == 0) plugin(argv[2], argv[3]);
  if (strcmp(name, "sandbox") == 0) sandbox();
  if (strcmp(name, "gated") == 0) take_in_parent(), gated();
  if (strcmp(name, "spin_after_gate") == 0) say("ready"), wait_for("gate"), churn(10000000);
  if (strcmp(name, "spin") == 0) churn(10000000);
  say("done");
  return argc > 1 ? 0 : 3;
}
