#pragma once

#include <atomic>
#include <functional>

#include "jvm/classes.h"

namespace hotline::jvm {

// The pages of threads, with a long[] for each method that has run without its segment; see
// rewrite/support.h.
class CounterArrays {
 public:
  using Visit = std::function<void(uint32_t id, std::span<const int64_t> counters)>;

  // Runs before the first bytecode does.
  explicit CounterArrays(JNIEnv* jni);

  bool has_started(JNIEnv* jni, jthread thread) const { return pages_of(jni, thread) != nullptr; }
  // Null if the heap is full.
  jlongArray add(JNIEnv* jni, jthread thread, uint32_t id, uint32_t counters) const;
  // For the thread that starts the JVM, before it has a Thread.
  jlongArray early(JNIEnv* jni, uint32_t id, uint32_t counters);
  // Large enough for any method, and never read. Make it once the JVM has started.
  void make_spare(JNIEnv* jni);
  jlongArray spare() const { return spare_; }

  // Each visits the arrays that are not all zero.
  void take_early(JNIEnv* jni, const Visit& visit);
  void read(JNIEnv* jni, jthread thread, const Visit& visit) const;
  void drop(JNIEnv* jni, jthread thread) const { jni->SetObjectField(thread, field(jni), nullptr); }

 private:
  jfieldID field(JNIEnv* jni) const;
  jobjectArray pages_of(JNIEnv* jni, jthread thread) const;
  jobjectArray pages_up_to(JNIEnv* jni, jthread thread, jsize page) const;

  jclass counters_class_;
  jclass page_class_;
  std::atomic<jlongArray> spare_ = nullptr;
  std::map<uint32_t, jlongArray> early_;
  mutable std::atomic<jfieldID> field_ = nullptr;
};

}  // namespace hotline::jvm
