#pragma once

#include <string>
#include <vector>

#include "profile/tally.h"
#include "report/own/own_code.h"

namespace hotline {

// A callee as reports name it: all of the kernel is "[kernel]".
const std::string& via_name(const Profile& profile, FunctionId via);

// What each sample is charged to: a line of the user's own code, an activity, and a kind of wait.
class Attribution {
 public:
  // All functions on one line of a file share it, as a closure does with the function around it.
  struct Line {
    FunctionId function{};
    StringId file{};
    uint32_t line = 0;
  };
  using ActivityId = uint16_t;
  static constexpr ActivityId kApplication = 0;
  static constexpr ActivityId kIdle = 1;

  struct Charge {
    RowId line = 0;    // Of lines(): the innermost own one. 0 if the stack has none, or the thread was idle.
    FunctionId via{};  // The most telling function beneath that line, if the sample fell in other code.
    ActivityId activity = kApplication;  // Of activities().
    WaitKind wait{};                     // `unknown` only for a sample on a CPU.
  };

  // The selection must outlive this.
  explicit Attribution(const Selection& selection);

  const OwnCode& own() const { return own_; }
  Charge of(const Sample& sample) const;

  const std::vector<Line>& lines() const { return lines_; }  // The first is none.
  // The own lines in each location, innermost first.
  const LocationRows& lines_of_locations() const { return lines_of_locations_; }
  // "application", "[idle]", "[garbage collection]" and so on. Some may have no sample.
  const std::vector<std::string>& activities() const { return activities_; }
  const std::string& via_name(FunctionId via) const { return hotline::via_name(profile_, via); }

  // How much a callee's name says of where the time went.
  enum class Telling : uint8_t { nothing, kernel, glue, name };
  Telling telling(FunctionId function) const { return of_function_[index_of(function)].telling; }

 private:
  // What a run of frames comes to: those of a function, a location or a whole stack.
  struct Path {
    RowId line = 0;
    FunctionId via{};
    ActivityId activity = kApplication;
    Telling telling{};
    Role wait{};
    uint8_t depth = 0;     // Frames outside the platform, up to 255.
    bool resumes = false;  // The VM went back to the program, as for a destructor during a collection.
    ActivityId span = kApplication;  // An activity that takes in the code that it runs, as an import does.
    bool is_cut = false;             // Its callers are missing.
    bool in_vm_code = false;         // Some frame is of a VM's language.
    bool lacks_cpu = false;

    void append(const Path& callee);
  };

  ActivityId activity_named(const std::string& name);
  ActivityId activity_of(Role role);
  void describe_functions();
  void describe_threads();
  std::vector<Path> describe_locations();
  WaitKind wait_of(const Sample& sample, const Path& path) const;

  const Profile& profile_;
  bool is_by_holders_;  // Then a stack does not say what its sample waited for.
  OwnCode own_;
  std::vector<Line> lines_{Line{}};
  LocationRows lines_of_locations_;
  std::vector<std::string> activities_{"application", "[idle]"};
  std::vector<Path> of_function_;
  std::vector<Path> of_stack_;
  std::vector<ActivityId> of_thread_;
};

}  // namespace hotline
