// A program that exports what a V8 does, but for its layout. With -DMAJOR and -DMINOR it tells a version.

#include <time.h>

void get_current(void) __asm__("_ZN2v87Isolate10GetCurrentEv");
void get_current(void) {}
#ifdef MAJOR
int major __asm__("_ZN2v88internal7Version6major_E") = MAJOR;
int minor __asm__("_ZN2v88internal7Version6minor_E") = MINOR;
#endif

__attribute__((noinline)) void spin(void) {
  while (clock() < CLOCKS_PER_SEC / 10) {
    for (volatile int i = 0; i < 1000000; ++i) continue;
  }
}

int main(void) {
  spin();
  return 0;
}
