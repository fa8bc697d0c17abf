#include "runtimes/hotspot/methods/kotlin_lines.h"

#include <algorithm>

namespace hotline::hotspot {

void charge_copies_to_calls(std::vector<java::LineEntry>& lines, std::span<const uint32_t> copy_starts) {
  if (lines.empty()) return;
  std::ranges::stable_sort(lines, {}, &java::LineEntry::start);
  // An inline function's own body has a marker too, and so may a coroutine's way back into a lambda.
  const uint32_t known_to_be_real = std::max(lines.front().line, lines.back().line);
  uint32_t first_made_up = UINT32_MAX;
  for (const uint32_t start : copy_starts) {
    const auto entry = std::ranges::lower_bound(lines, start, {}, &java::LineEntry::start);
    if (entry != lines.end() && entry->start == start && entry->line > known_to_be_real) {
      first_made_up = std::min(first_made_up, entry->line);
    }
  }
  uint32_t call = 0;
  for (java::LineEntry& entry : lines) {
    if (entry.line < first_made_up) call = entry.line;
    entry.line = call;
  }
}

}  // namespace hotline::hotspot
