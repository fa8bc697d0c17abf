// Never run: generated profiles point into it.
static volatile int sink;

__attribute__((noinline)) void inner(void) { sink += 3; }  // INNER

int main(void) {
  inner();
  return sink;
}
