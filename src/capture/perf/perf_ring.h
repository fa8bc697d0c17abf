#pragma once

#include <functional>
#include <vector>

#include "base/bytes.h"
#include "base/unique_fd.h"
#include "capture/shared_mapping.h"

namespace hotline {

// One CPU's perf ring. An idle event of our own holds it, so it outlives whichever targets write to it.
class PerfRing {
 public:
  // Throws a SystemError, with EPERM if `size` is more than we may lock.
  PerfRing(int cpu, size_t size, uint32_t wake_at);

  int cpu() const { return cpu_; }
  int fd() const { return owner_.get(); }

  // Offers each new record until `take` refuses one. Those taken stay in place until release().
  void read(const std::function<bool(Bytes record)>& take);
  bool is_nearly_full() const;
  void release();
  // Shows the new records, and leaves them to be read.
  void peek(const std::function<void(Bytes record)>& look);

 private:
  int cpu_;
  size_t size_;
  UniqueFd owner_;
  SharedMapping mapping_;
  uint64_t position_ = 0;
  std::vector<uint8_t> wrapped_;  // The one record that runs over the ring's end.
};

}  // namespace hotline
