#pragma once

#include "base/error.h"
#include "capture/capture.h"
#include "cli/command_line.h"

namespace hotline {

// How to sample, for `record` and `top`.
class SamplingOptions {
 public:
  void add_to(Command& command);
  CaptureOptions parse() const;

 private:
  std::optional<uint32_t> rate_;
  std::string event_ = "cpu-clock";
  std::optional<uint32_t> period_;
  std::string back_end_ = "auto";
  bool wall_ = false;
  bool alloc_ = false;
};

// Seconds, or a number with a unit: "1.5", "500ms", "5m".
Nanoseconds parse_duration(const std::string& option, const std::string& text, Nanoseconds shortest);

}  // namespace hotline
