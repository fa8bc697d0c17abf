#pragma once

#include "jvm/counter_arrays.h"
#include "jvm/rewrite/support.h"

namespace hotline::jvm {

// The large arrays that platform threads count in; see rewrite/support.h. A thread that lacks one has its
// pages, so whatever fails here costs only time. Callers take turns.
class Segments {
 public:
  Segments(const Classes& classes, uint64_t heap_size);

  // Gives the thread each of the first `count` that it lacks, while the heap's share lasts.
  void give(JNIEnv* jni, jthread thread, uint32_t count, bool is_main);
  // Visits the methods whose counters are not all zero, and keeps the arrays for later threads. The thread
  // must have ended, unless the JVM has.
  void take_back(JNIEnv* jni, jthread thread, const CounterArrays::Visit& visit);

 private:
  jlongArray of(JNIEnv* jni, jthread thread, uint32_t segment);
  void empty(JNIEnv* jni, jlongArray array, uint32_t segment, const CounterArrays::Visit& visit);

  const Classes& classes_;
  int64_t left_;                  // How many more fit in our share of the heap.
  std::vector<jfieldID> fields_;  // Of those that any thread has had.
  std::vector<jlongArray> free_;
  std::vector<int64_t> copy_ = std::vector<int64_t>(kSegmentSize);
};

}  // namespace hotline::jvm
