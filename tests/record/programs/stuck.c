// For each kind of lock, a thread "KIND" that waits for ever while "KIND+" holds it; and threads that wait on
// futexes which are no locks. Says "started" when all of them sleep.

#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "work.h"

static pthread_mutex_t plain_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t timed_lock, recursive_lock, robust_lock, inheriting_lock;
static pthread_rwlock_t written_lock = PTHREAD_RWLOCK_INITIALIZER, read_lock = PTHREAD_RWLOCK_INITIALIZER;
static struct {
  long balance[2];
  pthread_mutex_t lock;
} account;

static sem_t has_begun;
static int newest_thread;

static void begin(const char* name, const char* suffix) {
  char whole[16];
  snprintf(whole, sizeof whole, "%s%s", name, suffix);
  pthread_setname_np(pthread_self(), whole);
  newest_thread = (int)syscall(SYS_gettid);
  sem_post(&has_begun);
}

static void start(void* (*function)(void*), void* argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, function, argument);
  while (sem_wait(&has_begun) != 0) continue;
  // In a pid namespace /proc may have other ids, and this gives up at once.
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/stat", newest_thread);
  for (char state = 'R'; state != 'S'; sched_yield()) {
    FILE* file = fopen(path, "r");
    if (file == NULL) return;
    if (fscanf(file, "%*[^)]) %c", &state) != 1) state = 'R';
    fclose(file);
  }
}

struct Case {
  const char* name;
  int (*hold)(void*);
  int (*wait)(void*);
  void* lock;
};

static int lock_mutex(void* lock) { return pthread_mutex_lock(lock); }
static int lock_mutex_in_time(void* lock) {
  return pthread_mutex_timedlock(lock, &(struct timespec){time(NULL) + 3600});
}
static int lock_for_writing(void* lock) { return pthread_rwlock_wrlock(lock); }
static int lock_for_reading(void* lock) { return pthread_rwlock_rdlock(lock); }
static int lock_stream(void* stream) { return flockfile(stream), 0; }

static SEPARATE void* holds(void* argument) {
  const struct Case* each = argument;
  each->hold(each->lock);
  begin(each->name, "+");
  for (;;) sleep(3600);
  return NULL;
}

static SEPARATE void* waits(void* argument) {
  const struct Case* each = argument;
  begin(each->name, "");
  each->wait(each->lock);
  abort();
}

// All that a contended mutex of glibc has, but for the code that waits.
static int imitate(void* unused) {
  static _Alignas(8) int words[10] = {2, 0, 0, 1};
  words[2] = getpid();
  while (unused == NULL) syscall(SYS_futex, words, 128, 2, NULL);
  return 0;
}

static int await_condition(void* unused) {
  static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&queue_lock);
  while (unused == NULL) pthread_cond_wait(&has_work, &queue_lock);
  return 0;
}

static int await_semaphore(void* unused) {
  static sem_t jobs;
  sem_init(&jobs, 0, 0);
  while (unused == NULL) sem_wait(&jobs);
  return 0;
}

// One of these waits for work with the lock held, and the others for their turn to.
static SEPARATE void* leads_or_follows(void* unused) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  begin("pool", "");
  pthread_mutex_lock(&turn);
  while (unused == NULL) pause();
  return NULL;
}

static void* made(pthread_mutex_t* lock, int (*set)(pthread_mutexattr_t*, int), int value) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  set(&attributes, value);
  pthread_mutex_init(lock, &attributes);
  return lock;
}

int main(void) {
  sem_init(&has_begun, 0, 0);
  struct Case cases[] = {{"plain", lock_mutex, lock_mutex, &plain_lock},
                         {"member", lock_mutex, lock_mutex, &account.lock},
                         {"heap", lock_mutex, lock_mutex, calloc(1, sizeof(pthread_mutex_t))},
                         {"timed", lock_mutex, lock_mutex_in_time, &timed_lock},
                         {"recursive", lock_mutex, lock_mutex,
                          made(&recursive_lock, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE)},
                         {"robust", lock_mutex, lock_mutex,
                          made(&robust_lock, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST)},
                         {"inheriting", lock_mutex, lock_mutex,
                          made(&inheriting_lock, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT)},
                         {"written", lock_for_writing, lock_for_reading, &written_lock},
                         {"read", lock_for_reading, lock_for_writing, &read_lock},
                         {"stream", lock_stream, lock_stream, fopen("/dev/null", "w")},
                         {"imitation", NULL, imitate, NULL},
                         {"condition", NULL, await_condition, NULL},
                         {"semaphore", NULL, await_semaphore, NULL}};
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; ++i) {
    if (cases[i].hold != NULL) start(holds, &cases[i]);
    start(waits, &cases[i]);
  }
  for (int i = 0; i < 3; ++i) start(leads_or_follows, NULL);
  if (write(STDOUT_FILENO, "started\n", 8) != 8) return 1;
  for (;;) pause();
}
