#pragma once

#include "base/bytes.h"
#include "runtimes/jitmap/code_table.h"

namespace hotline::jitmap {

// Reads what a JIT writes about its code, piece by piece as the file grows.
class CodeLog {
 public:
  virtual ~CodeLog() = default;

  // Takes the next bytes, which were written in `written`. Throws at damage, keeping what precedes it.
  virtual void append(Bytes bytes, Window written) = 0;
  // Whether the last entry is incomplete, which shows that the writer holds more in a buffer.
  virtual bool is_cut() const = 0;
  // No more will come.
  virtual void finish(Window /*written*/) {}
  // What to add to an offset in a function before looking for its line.
  virtual uint64_t line_bias() const { return 0; }

  CodeTable& table() { return table_; }

 private:
  CodeTable table_;
};

}  // namespace hotline::jitmap
