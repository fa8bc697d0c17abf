#pragma once

#include "report/aggregate/call_tree.h"
#include "view/page_time.h"
#include "view/site_numbers.h"

namespace hotline {

// Writes the frames, nodes and leaves that web/src/data.ts describes. Two profiles share their nodes.
class PageStacks {
 public:
  explicit PageStacks(Columns& columns) : columns_(columns) {}

  // Hands each sample of the profile to `time`, with its leaf.
  void add(SiteNumbers& sites, PageTime& time);
  size_t leaf_count() const { return leaf_count_; }
  void write(Json& json);

 private:
  std::vector<uint32_t> add_frames(SiteNumbers& sites);

  Columns& columns_;
  CallTree tree_;
  Numbering<std::string> activities_;
  std::string idle_;  // That activity, if any sample has it.
  Numbering<WaitKind> waits_;
  uint32_t last_depth_ = 0;
  int64_t last_leaf_frame_ = 0;
  size_t leaf_count_ = 0;
};

}  // namespace hotline
