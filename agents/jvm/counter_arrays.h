#pragma once

#include <atomic>
#include <functional>

#include "jvm/classes.h"

namespace hotline::jvm {

// The long[]s in the Java heap that rewritten methods count in; see rewrite/support.h.
class CounterArrays {
 public:
  using Visit = std::function<void(uint32_t id, std::span<const int64_t> counters)>;

  // Runs before the first bytecode does.
  explicit CounterArrays(JNIEnv* jni);

  // False if the heap is full.
  bool add_for_owner(JNIEnv* jni, const CountedClass& counted) const;

  bool has_started(JNIEnv* jni, jthread thread) const { return pages_of(jni, thread) != nullptr; }
  // Null if the heap is full.
  jlongArray add(JNIEnv* jni, jthread thread, uint32_t id, uint32_t counters) const;
  // Large enough for any method, and never read. Make it once the JVM has started.
  void make_spare(JNIEnv* jni);
  jlongArray spare() const { return spare_; }

  // Each visits the arrays that are not all zero.
  void read_owners(JNIEnv* jni, const Classes& classes, const Visit& visit) const;
  void read(JNIEnv* jni, jthread thread, const Visit& visit) const;
  void drop(JNIEnv* jni, jthread thread) const { jni->SetObjectField(thread, field(jni), nullptr); }

 private:
  // Null if the heap is full.
  jobjectArray owners_table(JNIEnv* jni, size_t number) const;
  jfieldID field(JNIEnv* jni) const;
  jobjectArray pages_of(JNIEnv* jni, jthread thread) const;
  jobjectArray pages_up_to(JNIEnv* jni, jthread thread, jsize page) const;

  jclass object_class_;
  jclass counters_class_;
  jclass page_class_;
  std::atomic<jlongArray> spare_ = nullptr;
  mutable std::mutex new_table_mutex_;
  mutable std::atomic<jobjectArray> owners_[2] = {};
  mutable std::atomic<jfieldID> field_ = nullptr;
};

}  // namespace hotline::jvm
