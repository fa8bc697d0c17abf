#pragma once

#include <fcntl.h>

#include <cstdint>
#include <cstdio>
#include <optional>

#include "base/unique_fd.h"

namespace hotline {

// /proc/loadavg, kept open. The kernel hands out ids in order, so it tells cheaply whether anyone was born.
class LoadAverage {
 public:
  struct Reading {
    uint32_t runnable_threads = 0;
    uint32_t newest_id = 0;  // Of a thread or a process.
  };

  std::optional<Reading> read() const {
    char text[128] = {};
    Reading reading;
    const bool is_read =
        pread(file_.get(), text, sizeof text - 1, 0) > 0 &&
        sscanf(text, "%*s %*s %*s %u/%*u %u", &reading.runnable_threads, &reading.newest_id) == 2;
    return is_read ? std::optional(reading) : std::nullopt;
  }

 private:
  UniqueFd file_{open("/proc/loadavg", O_RDONLY | O_CLOEXEC)};
};

}  // namespace hotline
