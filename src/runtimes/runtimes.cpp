#include "runtimes/runtimes.h"

#include <algorithm>

#include "runtimes/all_traits.h"
#include "runtimes/jitmap/jitmap.h"

// One line for each runtime: its namespace. They are offered a frame in this order.
// clang-format off
#define HOTLINE_RUNTIMES(each) \
  each(hotspot) \
  each(php) \
  each(beam) \
  each(python) \
  each(ruby) \
  each(v8) \
  each(go)
// clang-format on

namespace hotline {

#define HOTLINE_DECLARE(name) \
  namespace name {            \
  RuntimeTraits traits();     \
  }
HOTLINE_RUNTIMES(HOTLINE_DECLARE)

const std::vector<RuntimeTraits>& all_traits() {
  static const std::vector<RuntimeTraits> all = [] {
    std::vector<RuntimeTraits> list{{RuntimeKind::none, "none", "other", 220},
                                    {RuntimeKind::native, "native", "native", 22},
                                    {RuntimeKind::kernel, "kernel", "kernel", 205}};
#define HOTLINE_ADD(name) list.push_back(name::traits());
    HOTLINE_RUNTIMES(HOTLINE_ADD)
    // It takes the generated code that all those have left.
    list.push_back(jitmap::traits(list));
    return list;
  }();
  return all;
}

const RuntimeTraits& traits_of(RuntimeKind kind) {
  const auto found = std::ranges::find(all_traits(), kind, &RuntimeTraits::kind);
  return found != all_traits().end() ? *found : all_traits().front();
}

std::string_view vm_among(const std::vector<bool>& marked) {
  size_t place = 0;
  for (const RuntimeTraits& traits : all_traits()) {
    if (traits.make && marked[place++]) return traits.vm_name;
  }
  return {};
}

const Runtimes& all_runtimes() {
  static const Runtimes runtimes = [] {
    Runtimes list;
    for (const RuntimeTraits& traits : all_traits()) {
      if (traits.make) list.push_back(traits.make());
    }
    return list;
  }();
  return runtimes;
}

}  // namespace hotline
