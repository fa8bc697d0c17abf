#pragma once

#include "runtimes/jitmap/code_log.h"

namespace hotline::jitmap {

// /tmp/perf-PID.map: lines of "START SIZE NAME", in hexadecimal. Other lines are skipped, since a name
// with a line break in it makes them.
class PerfMap final : public CodeLog {
 public:
  static constexpr size_t kLongestLine = 1 << 20;

  void append(Bytes bytes, Window written) override;
  bool is_cut() const override { return !unended_line_.empty(); }
  void finish(Window written) override { append(as_bytes("\n"), written); }

 private:
  void add_line(std::string_view line, Window written);

  std::string unended_line_;
};

}  // namespace hotline::jitmap
