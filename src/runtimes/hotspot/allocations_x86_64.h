#pragma once

#include "runtimes/hotspot/gain_account.h"
#include "runtimes/hotspot/methods/java_objects.h"
#include "runtimes/hotspot/vm/reuse_clock.h"
#include "unwind/runtime.h"

namespace hotline::hotspot {

// For --alloc. A thread takes its objects from a buffer of its own (a TLAB). Of each object that does not fit
// there, the JVM tells its flight recorder, running or not, and breakpoints listen. A small one then begins a
// new buffer, and a large one goes outside any.
//
// The chance that an object is the first not to fit is in proportion to its size, so that one stands for the
// buffer.
class Allocations {
 public:
  Allocations(RuntimeHost& host, const Vm& vm, const JavaObjects& objects, const ReuseClock& class_clock)
      : host_(host), vm_(vm), objects_(objects), class_clock_(class_clock) {}

  void watch(const Mapping& libjvm);
  Allocation measure(const Snapshot& hit);
  void label(Walk& hit);
  std::optional<double> take_correction();
  void end_profile();
  void drop_ended();
  // Grows with each class that is new.
  uint64_t learned() const { return classes_.size(); }

 private:
  struct Buffer {
    uint64_t unclaimed = 0;  // Of its bytes.
    bool has_overflowed = false;
  };
  struct Class {
    std::string name;
    Lease lease;
  };

  static uint64_t claim(Buffer& buffer, bool begins_buffer, uint64_t size);
  std::optional<uint64_t> read_gain();

  RuntimeHost& host_;
  const Vm& vm_;
  const JavaObjects& objects_;
  const ReuseClock& class_clock_;
  Address in_new_buffer_ = 0;
  absl::flat_hash_map<uint32_t, Buffer> buffers_;    // By thread.
  absl::flat_hash_map<Address, uint64_t> counters_;  // Each JavaThread's own, after the last window.
  uint64_t large_buffers_ = 0;                       // In this profile.
  uint64_t hits_ = 0;
  GainAccount account_;
  double round_bytes_ = 0;
  bool is_round_whole_ = false;
  absl::flat_hash_map<Address, Class> classes_;
};

}  // namespace hotline::hotspot
