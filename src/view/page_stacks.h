#pragma once

#include "report/aggregate/call_tree.h"
#include "view/page_time.h"
#include "view/site_numbers.h"

namespace hotline {

// Writes the frames, nodes and leaves that web/src/data.ts describes. Two profiles share their nodes.
class PageStacks {
 public:
  PageStacks(Columns& columns, bool compares) : columns_(columns), compares_(compares) {}

  // Adds the frames of the profile's samples, and of those of its measures that are in `memory`.
  void add_frames(SiteNumbers& sites, const std::vector<Selection>& memory = {});
  // For one of those lists. Hands each sample to `time`, with its leaf.
  void add_leaves(const std::vector<Sample>& samples, const Header& header, SiteNumbers& sites,
                  PageTime& time);
  size_t leaf_count() const { return leaf_count_; }
  void write(Json& json);

 private:
  Columns& columns_;
  bool compares_;
  CallTree tree_;
  std::vector<uint32_t> frame_of_;  // Each stack's innermost.
  Numbering<std::string> classes_;
  Numbering<std::string> activities_;
  std::string idle_;  // That activity, if any sample has it.
  Numbering<WaitKind> waits_;
  uint32_t last_depth_ = 0;
  int64_t last_leaf_frame_ = 0;
  size_t leaf_count_ = 0;
};

}  // namespace hotline
