#pragma once

#include <functional>

#include "unwind/runtime.h"

// A VM's binary is mapped before the VM has set up what we read, so it may take several looks to find that.

namespace hotline::kit {

// When to look for something that a VM sets up: each time while it is starting, and then now and again.
class Looks {
 public:
  Looks(Nanoseconds now, Nanoseconds start_up, Nanoseconds later_pause)
      : overdue_(now + start_up), later_pause_(later_pause) {}

  bool is_overdue(Nanoseconds now) const { return now > overdue_; }
  // Whether to look now. It takes it that the caller will.
  bool is_due(Nanoseconds now) {
    if (now < next_) return false;
    if (is_overdue(now)) next_ = now + later_pause_;
    return true;
  }

 private:
  Nanoseconds overdue_;
  Nanoseconds later_pause_;
  Nanoseconds next_ = 0;
};

struct StartUp {
  Looks looks;
  // Gives the running VM, or null if it has not started. It throws BadStructure if what it reads makes no
  // sense, which may pass; any other Error is final.
  std::function<std::unique_ptr<RuntimeProcess>(bool is_overdue)> attempt;
  // The message for an Error of that.
  std::function<std::string(std::string_view why)> refusal;
};

// Makes attempts, and from the first that succeeds is that VM. It gives up once a VM that makes no sense has
// long been overdue, or is seen to run generated code.
std::unique_ptr<RuntimeProcess> await_start(RuntimeHost& host, StartUp start_up);

}  // namespace hotline::kit
