#pragma once

#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "process/machine.h"

namespace hotline {

// A target's memory, whose content is never trusted. A read gives all that was asked for, or nothing.
class Memory {
 public:
  static constexpr size_t kMaxReadSize = 64 << 20;

  virtual ~Memory() = default;
  virtual bool read_into(Address address, std::span<uint8_t> out) const = 0;
  // The time, on the samples' clock, of what a read would give.
  virtual Nanoseconds now() const { return clock_now(); }

  template <typename T>
  std::optional<T> read(Address address) const {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    return read_into(address, {reinterpret_cast<uint8_t*>(&value), sizeof value}) ? std::optional(value)
                                                                                  : std::nullopt;
  }
  std::optional<std::vector<uint8_t>> read_bytes(Address address, size_t size) const;
  // Text that ends with a zero byte within `max_size` bytes.
  std::optional<std::string> read_c_string(Address address, size_t max_size) const;
};

// A running process as it is now, which is later than any sample. Each read is a system call.
class LiveMemory final : public Memory {
 public:
  // Any living thread of the process will do; with 0, every read fails.
  explicit LiveMemory(uint32_t tid, Machine& machine = Machine::live()) : tid_(tid), machine_(&machine) {}
  bool read_into(Address address, std::span<uint8_t> out) const override;
  Nanoseconds now() const override { return machine_->now(CLOCK_MONOTONIC); }
  // Reads up to the first unreadable page, and says how much that was.
  size_t read_prefix(Address address, std::span<uint8_t> out) const;

 private:
  uint32_t tid_;
  Machine* machine_;
};

}  // namespace hotline
