#pragma once

#include "report/answer/answer.h"

namespace hotline {

// The first answer of a selection that leads_with_memory(): the own lines that allocate most, those whose
// memory is live, and time in brief.
std::string render_memory_answer(const Selection& selection, SourceFinder& sources,
                                 const AnswerOptions& options, const Terminal& terminal);

}  // namespace hotline
