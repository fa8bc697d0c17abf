#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "_cgo_export.h"

// It moves Go's own thread-local variable from its usual place.
static __thread volatile long padding[4] = {1};
static volatile int count;

void arrive(void) { __sync_fetch_and_add(&count, padding[0]); }
int arrived(void) { return count; }

// Only its frame pointer leads to its caller.
__attribute__((noinline)) void call_go(int depth) {
  volatile char* room = alloca(100 + depth);
  calledByC(depth);
  *room = 0;
}

static void* thread_main(void* unused) {
  call_go(0);
  return unused;
}

void start_thread(void) {
  pthread_t thread;
  pthread_create(&thread, 0, thread_main, 0);
}

// Go's handler passes a fault in C code on to the handler that was there before.
static void on_fault(int number) {
  __sync_fetch_and_add(&count, number == SIGSEGV);
  __asm__ volatile("1: jmp 1b");
}

__attribute__((constructor)) static void handle_faults(void) {
  struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_ONSTACK};
  sigaction(SIGSEGV, &action, 0);
}

void fault(void) { __asm__ volatile("movl $0, 0"); }

// Generated code that leaves no way back: xor ebp, ebp; push rbp; mov rax, rdi; mov edi, SIGSEGV; call rax
void lose_way(void) {
  static const char code[] = "\x31\xed\x55\x48\x89\xf8\xbf\x0b\0\0\0\xff\xd0\xcc";
  void* page = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ((void (*)(void*))memcpy(page, code, sizeof code))(on_fault);
}
