#include "report/summary.h"

#include "report/overview.h"
#include "report/text/hot_lines.h"

namespace hotline {

void print_summary(const Profile& profile, std::FILE* out) {
  constexpr size_t kHeight = 12;
  if (profile.samples.empty()) return;
  const Terminal terminal = Terminal::of(out);
  const Selection selection = select_samples(profile, {});
  Overview overview = overview_of(selection);
  overview.notes.clear();
  SourceFinder sources(selection, {});
  const std::string text =
      render(overview, terminal) + render_hot_lines(selection.profile, sources, terminal, kHeight);
  std::fputs(text.c_str(), out);
}

}  // namespace hotline
