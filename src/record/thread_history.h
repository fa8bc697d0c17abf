#pragma once

#include <optional>
#include <vector>

#include "profile/profile.h"
#include "unwind/late_names.h"

namespace hotline {

// Where one thread has been of late, for when it turns out to have held a lock. Add in order of time.
class ThreadHistory {
 public:
  // A stack, with its thread and task.
  struct Place {
    Sample sample;
    std::shared_ptr<LateNames> late_names;
  };
  // Time off the CPU.
  struct Absence {
    Nanoseconds from = 0;
    Nanoseconds until = 0;
    Nanoseconds sleep = 0;       // The whole length so far; 0 if the thread could have run.
    std::optional<Place> place;  // Of a sleep, if it was read.
    bool goes_on = false;        // So its length is not yet known.
    Nanoseconds earlier = 0;     // The length of all absences before this one.
  };

  void add_sample(Nanoseconds time, Place place) { samples_.emplace_back(time, std::move(place)); }
  void add_absence(Absence absence);

  const Absence* sleep_at(Nanoseconds time) const;
  // A clock that stands while the thread is off the CPU.
  int64_t run_time(Nanoseconds time) const;
  // The sample nearest to `wanted`, if any lies from `first` to `last`. All three are on that clock.
  const Place* sample_near(int64_t wanted, int64_t first, int64_t last) const;

 private:
  const Absence* latest_absence(Nanoseconds time) const;

  std::vector<std::pair<Nanoseconds, Place>> samples_;
  std::vector<Absence> absences_;
};

}  // namespace hotline
