#include "report/summary.h"

#include "profile/memory.h"
#include "report/answer/memory_answer.h"
#include "report/memory/selections.h"

namespace hotline {

void print_summary(Profile profile, const std::string& path, std::FILE* out) {
  // With the line that names the file, and the next prompt, it fills the smallest usual screen.
  constexpr size_t kHeight = 22;
  if (!has_any_sample(profile)) return;
  const Selection selection = select_with_memory(std::move(profile), {}, {path});
  SourceFinder sources(selection, {});
  const AnswerOptions options{.height = kHeight, .with_notes = false, .with_functions = false};
  const Terminal terminal = Terminal::of(out);
  const std::string answer = leads_with_memory(selection)
                                 ? render_memory_answer(selection, sources, options, terminal)
                                 : render_answer(Analysis(selection), sources, options, terminal);
  std::fputs(answer.c_str(), out);
}

}  // namespace hotline
