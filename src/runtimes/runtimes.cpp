#include "runtimes/runtimes.h"

#include "runtimes/beam/beam.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/jitmap/jitmap.h"
#include "runtimes/php/php.h"

namespace hotline {

const Runtimes& all_runtimes() {
  static const Runtimes runtimes = [] {
    Runtimes list;
    list.push_back(hotspot::make_runtime());
    list.push_back(make_php_runtime());
    list.push_back(make_beam_runtime());
    list.push_back(make_jitmap_runtime());
    return list;
  }();
  return runtimes;
}

}  // namespace hotline
