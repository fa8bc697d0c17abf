// A tiny VM whose frames are a list on its heap. It rebuilds the list all the time, in one of two sets of
// nodes, and stamps every node of a list with that list's generation.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct frame {
  uint64_t generation;
  uint64_t depth;
  volatile struct frame* caller;
};

static volatile struct frame* volatile current;

int main(void) {
  enum { MOST = 40 };
  volatile struct frame* nodes[2][MOST];
  for (int i = 0; i < 2 * MOST; ++i)
    nodes[i % 2][i / 2] = malloc(sizeof(struct frame) + (size_t)(rand() % 3000));
  for (uint64_t generation = 1;; ++generation) {
    volatile struct frame* innermost = NULL;
    for (uint64_t depth = 0; depth <= generation % MOST; ++depth) {
      volatile struct frame* frame = nodes[generation % 2][depth];
      frame->generation = generation;
      frame->depth = depth;
      frame->caller = innermost;
      innermost = frame;
    }
    current = innermost;
    if (generation == 1) printf("%p started\n", (void*)&current), fflush(stdout);
  }
}
