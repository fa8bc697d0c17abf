// Threads that share one mutex, mostly briefly. A rare, long section is run whenever it has caused less than
// 40% of the waiting so far. Prints the seconds of waiting that it did cause, and those of all.
//   sections SECONDS THREADS BRIEF_MICROSECONDS spin|sleep

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "work.h"

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static double deadline;
static double brief;
static int sleeps;
// All under the lock.
static double waited, waited_for_audits;
static struct { double start, end; } audits[1 << 16];
static int audit_count;

static double now(void) { return seconds_on(CLOCK_MONOTONIC); }

// A macro, so that each section has a line of its own.
#define TAKE_TIME(seconds, asleep)                         \
  for (const double end = now() + (seconds); now() < end;) \
    if (asleep)                                            \
      usleep((useconds_t)(1e6 * (seconds)));               \
    else                                                   \
      SPIN(2000)

static SEPARATE void post(void) { TAKE_TIME(brief, sleeps); }
static SEPARATE void audit(void) { TAKE_TIME(0.02, sleeps); }
static SEPARATE void prepare(void) { TAKE_TIME(brief / 2, 0); }

static void count_wait(double start) {
  waited += now() - start;
  for (int i = audit_count - 1; i >= 0 && audits[i].end > start; --i)
    waited_for_audits += audits[i].end - (audits[i].start > start ? audits[i].start : start);
}

static void* work(void* unused) {
  while (now() < deadline) {
    prepare();
    const double start = now();
    pthread_mutex_lock(&ledger_lock);  // WAITS
    count_wait(start);
    // Those who waited for the last one must first have counted that.
    if (waited_for_audits < 0.4 * waited &&
        (audit_count == 0 || now() > audits[audit_count - 1].end + 0.015)) {
      audits[audit_count].start = now();
      audit();
      audits[audit_count++].end = now();
    } else {
      post();
    }
    pthread_mutex_unlock(&ledger_lock);
  }
  return unused;
}

int main(int count, char** arguments) {
  if (count != 5) return 2;
  deadline = now() + atof(arguments[1]);
  const int thread_count = atoi(arguments[2]);
  brief = atof(arguments[3]) / 1e6;
  sleeps = strcmp(arguments[4], "sleep") == 0;
  pthread_t threads[thread_count];
  for (int i = 0; i < thread_count; ++i) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < thread_count; ++i) pthread_join(threads[i], NULL);
  printf("%f %f\n", waited_for_audits, waited);
}
