#include "runtimes/runtimes.h"

namespace hotline {

const Runtimes& all_runtimes() {
  static const Runtimes runtimes = [] {
    Runtimes list;
    return list;
  }();
  return runtimes;
}

}  // namespace hotline
