// Prints the address, as its file gives it, of each call to mark().

#include <cstdio>
#include <cstdlib>

#define INLINE __attribute__((always_inline)) inline
#define NOINLINE __attribute__((noinline))

extern "C" const char __ehdr_start[];
volatile int sink;

NOINLINE void mark(const char* label) {
  std::printf("%s %tx\n", label, static_cast<const char*>(__builtin_return_address(0)) - 1 - __ehdr_start);
}

// Larger than all that precedes the real code, which it would cover if its discarded DWARF were believed.
void discarded() {
  asm volatile(".fill 20000, 1, 0x90");
  mark("discarded");
}

namespace ns {

struct Table {
  int find(int key);
  INLINE int probe(unsigned long slot) const {
    mark("inlined");  // in probe
    return size + static_cast<int>(slot);
  }
  int size = 0;
};

template <typename T>
struct Box {
  T value;
};

using Size = unsigned long;

static INLINE int hash(const Table& table, Size seed, const char* const* names, Box<long>* box,
                       int (*callback)(double, ...)) {
  return table.probe(seed) + sink + (names ? 1 : 0) + (box ? 2 : 0) + (callback ? 4 : 0);  // in hash
}

NOINLINE int Table::find(int key) {
  return hash(*this, key, nullptr, nullptr, nullptr) + sink;  // in find
}

}  // namespace ns

namespace {

__attribute__((cold, noinline)) void complain() { sink = 2; }

NOINLINE void hidden(short times, int unused) {
  static_cast<void>(unused);
  mark("hidden");  // in hidden
  if (sink == times) {
    complain();
    mark("cold");  // in the cold part
    std::exit(0);
  }
  sink = 1;
}

}  // namespace

extern "C" INLINE void plain_c(int value) {
  mark("extern-c");  // in plain_c
  sink = value;
}

int main(int argc, char**) {
  ns::Table table;
  sink = table.find(argc);  // in main
  plain_c(argc);
  const auto lambda = [](int value) __attribute__((always_inline)) {
    mark("lambda");  // in the lambda
    sink = value;
  };
  lambda(argc);
  hidden(static_cast<short>(argc), 7);
  return 1;
}
