// Compiled with -DNAME=..., into libraries of equal size.

#include "work.h"

SEPARATE void NAME(double seconds) { BURN(seconds); }

void plugin_run(double seconds) {
  NAME(seconds);
  NO_TAIL_CALL;
}
