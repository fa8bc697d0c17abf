#pragma once

#include <list>
#include <unordered_map>

#include "jvm/counter_arrays.h"
#include "jvm/rewrite/rewrite.h"
#include "jvm/segments.h"

namespace hotline::jvm {

struct ThreadName {
  uint32_t tid = 0;
  std::string name;
};

// What one thread did in one method.
struct Activity {
  std::vector<int64_t> counters;
  std::vector<LiveFrame> frames;
};

struct Harvest {
  std::vector<ThreadName> threads;
  // By method id, then by index into `threads`.
  std::unordered_map<uint32_t, std::map<uint32_t, Activity>> methods;
};

// Takes each thread's counters out of the Java heap when it ends, or when the JVM does.
class Threads {
 public:
  // Runs on the thread that starts the JVM, before the first bytecode does.
  Threads(jvmtiEnv* jvmti, JNIEnv* jni, Classes& classes, uint64_t heap_size);

  void on_vm_init(JNIEnv* jni);
  // Before a rewritten class is defined.
  void on_new_counters(JNIEnv* jni);

  // These run on the thread itself.
  jlongArray allocate(JNIEnv* jni, jthread thread, uint32_t id);
  void on_thread_end(JNIEnv* jni);

  void on_virtual_thread_class(JNIEnv* jni, jclass type) { virtual_class_ = keep_forever(jni, type); }

  // Stops the other threads meanwhile, so that their counters and their frames agree.
  Harvest finish(JNIEnv* jni);

 private:
  struct Live {
    jthread thread;
    uint32_t tid;  // 0 for a virtual thread.
  };

  void start(JNIEnv* jni, jthread thread);
  void retire(JNIEnv* jni, std::list<Live>::iterator live);
  void retire_ended_virtual_threads(JNIEnv* jni);
  uint32_t row_of(JNIEnv* jni, const Live& live);
  void give_segments(JNIEnv* jni, const Live& live);
  void collect(JNIEnv* jni, const Live& live, MethodIds* ids_of_frames);
  void collect_frames(const Live& live, uint32_t row, MethodIds& ids);

  jvmtiEnv* jvmti_;
  Classes& classes_;
  CounterArrays arrays_;
  uint32_t main_tid_;
  std::atomic<jclass> virtual_class_ = nullptr;

  std::mutex mutex_;
  bool finished_ = false;  // Then all below belongs to finish().
  std::list<Live> live_;
  Segments segments_;
  uint32_t segments_given_ = 0;
  bool has_started_ = false;
  size_t next_sweep_ = 0;
  std::map<std::pair<uint32_t, std::string>, uint32_t> rows_;
  Harvest harvest_;
};

}  // namespace hotline::jvm
