#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "jvm/rewrite/support.h"
#include "jvm/vm.h"

namespace hotline::jvm {

// A short cut to the counters of the platform threads that have a seat; see rewrite/support.h. It holds
// nothing that the thread's own pages do not, so whatever fails here costs only time.
class Seats {
 public:
  explicit Seats(JNIEnv* jni);

  // Each runs on the thread itself. A thread that finds no seat free stays without.
  void take(JNIEnv* jni, jthread thread);
  void add(JNIEnv* jni, jthread thread, uint32_t id, jlongArray counters);
  void leave(JNIEnv* jni, jthread thread);

 private:
  struct Seat {
    bool is_taken = false;
    std::vector<uint32_t> ids;  // Of the rows that it is in.
  };

  jfieldID field(JNIEnv* jni);
  // Null if the heap is full.
  jobjectArray row_of(JNIEnv* jni, uint32_t id);

  jclass object_class_;
  jclass counters_class_;
  jobjectArray rows_;
  std::atomic<jfieldID> field_ = nullptr;
  std::mutex mutex_;
  std::array<Seat, kSeatCount> seats_;
};

}  // namespace hotline::jvm
