#pragma once

#include "report/filter.h"
#include "view/page_tables.h"

namespace hotline {

// Which thread had which samples when. A cell holds those of one thread in one slice of time, by leaf.
class PageTime {
 public:
  // A comparison is not `timed`: it has one cell.
  PageTime(const Selection& selection, bool timed);

  void add(const Sample& sample, uint32_t leaf);
  void write(Json& json, Columns& columns);

 private:
  struct Entry {
    uint64_t cell = 0;
    uint32_t leaf = 0;
    int64_t weight = 0;
  };

  uint32_t slice_of(Nanoseconds time) const;
  void write_cells(Columns& columns);
  void write_events(Json& json);

  const Profile& profile_;
  bool timed_;
  Nanoseconds start_ = 0;
  Nanoseconds span_ = 0;  // 0 if the samples have no times.
  Numbering<ThreadId> threads_;
  std::vector<Entry> entries_;
};

}  // namespace hotline
