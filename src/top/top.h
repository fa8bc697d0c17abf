#pragma once

#include "record/recorder.h"
#include "report/aggregate/rows.h"

namespace hotline {

struct TopOptions {
  RecorderOptions recorder;
  Key key = Key::own;
  std::vector<std::string> own;
  bool vm_frames = false;
  std::vector<std::string> source_trees;
};

// Shows the last few seconds of running processes, until they end or the user has seen enough. Where
// standard output is no terminal, prints one table after another.
void run_top(TopOptions options);

}  // namespace hotline
