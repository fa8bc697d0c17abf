#include "report/analysis.h"

#include "base/error.h"
#include "profile/memory.h"
#include "report/locks/contention.h"
#include "report/own/charged_rows.h"

namespace hotline {

const Attribution& Analysis::attribution() const {
  if (!attribution_) attribution_.emplace(selection);
  return *attribution_;
}

std::vector<Row> Analysis::rows(Key key) const {
  if (key == Key::klass && !profile.samples.empty() && !has_classes(profile)) {
    fail(
        "this profile names no classes: only the JVM tells what it allocates; use --by own or --by function");
  }
  if (!sets_idle_aside(key)) return aggregate(profile, key);
  if ((key == Key::wait || key == Key::lock) && !profile.header.wall)
    fail("this profile holds no waiting time; record with --wall");
  if (key == Key::lock) return lock_rows(selection, attribution());
  if (key == Key::own) return own_rows(profile, attribution(), Totalling::with_callees);
  return key == Key::activity ? activity_rows(profile, attribution()) : wait_rows(profile, attribution());
}

int64_t Analysis::idle() const {
  if (idle_) return *idle_;
  idle_ = 0;
  if (overview.waiting == 0) return 0;
  for (const Sample& sample : profile.samples) {
    if (attribution().of(sample).activity == Attribution::kIdle) *idle_ += std::abs(sample.weight);
  }
  return *idle_;
}

}  // namespace hotline
