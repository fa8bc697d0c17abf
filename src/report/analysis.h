#pragma once

#include <optional>

#include "report/aggregate/rows.h"
#include "report/overview.h"
#include "report/own/attribution.h"

namespace hotline {

// A selection with what several parts of one report need of it, each worked out once, if at all.
class Analysis {
 public:
  // The selection must outlive this.
  explicit Analysis(const Selection& selection)
      : selection(selection), profile(selection.profile), overview(overview_of(selection)) {}

  const Attribution& attribution() const;
  // Every row that has a cost, by falling self; but "[idle]" comes last.
  std::vector<Row> rows(Key key) const;
  // The weight of threads that waited for work.
  int64_t idle() const;
  // What shares are of, where idle threads are set aside.
  int64_t busy() const { return overview.whole - idle(); }

  const Selection& selection;
  const Profile& profile;
  const Overview overview;

 private:
  mutable std::optional<Attribution> attribution_;
  mutable std::optional<int64_t> idle_;
};

}  // namespace hotline
