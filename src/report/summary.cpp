#include "report/summary.h"

#include "report/answer/answer.h"

namespace hotline {

void print_summary(Profile profile, const std::string& path, std::FILE* out) {
  // With the line that names the file, and the next prompt, it fills the smallest usual screen.
  constexpr size_t kHeight = 22;
  if (profile.samples.empty()) return;
  Selection selection = select_samples(std::move(profile), {});
  selection.files = {path};
  SourceFinder sources(selection, {});
  const AnswerOptions options{.height = kHeight, .with_notes = false, .with_functions = false};
  std::fputs(render_answer(Analysis(selection), sources, options, Terminal::of(out)).c_str(), out);
}

}  // namespace hotline
