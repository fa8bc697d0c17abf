#pragma once

#include "report/answer/own_lines.h"

namespace hotline {

struct AnswerOptions {
  size_t height = 0;           // In lines, for all of it.
  std::optional<size_t> rows;  // For each table, whatever the height.
  bool with_notes = true;
  bool with_functions = true;  // A profile without own code gets a table of them.
};

// "application 41%, JIT compiler 56%, garbage collection 3%". Empty for a profile that is not of time, and
// holds nothing but the application.
std::string activity_line(const Analysis& analysis);

// What was taken as own code, the notes, and hints.
std::string closing_lines(const Analysis& analysis, const OwnLines& own, const AnswerOptions& options,
                          const Terminal& terminal);

// The first answer: what the process was doing, which own lines cost most, the hottest lines of all, and
// hints.
std::string render_answer(const Analysis& analysis, SourceFinder& sources, const AnswerOptions& options,
                          const Terminal& terminal);

}  // namespace hotline
