// Exports what some Python does, as the macros choose, and spins.
#include <stdio.h>

#ifdef PYPY
void pypy_main_startup(void) {}
#else
void PyEval_EvalFrameEx(void) {}
const unsigned long Py_Version = VERSION;
unsigned long _PyRuntime[200] = {1, VERSION};
#endif
#ifdef DEBUG
void _Py_NegativeRefcount(void) {}
#endif

int main(void) {
  puts("ready");
  fflush(stdout);
  for (;;) __asm__ volatile("");
}
