#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "base/bytes.h"
#include "common/hints.h"
#include "formats/counts/wire.h"
#include "jvm/rewrite/rewrite.h"
#include "jvm/vm.h"

namespace hotline::jvm {

// By reason, the names of what has no counts, or not all of them.
using Uncounted = std::map<std::string, std::map<std::string, count::Absence>>;

struct CountedClass {
  std::string name;
  std::string original;
  jweak loader = nullptr;
  ClassOptions options;
  std::vector<Twin> twins;
  std::vector<uint32_t> first_slots;  // For each method, and then for each twin.
};

// Where a method's counters are in the segments.
struct Slots {
  uint32_t id = 0;
  uint32_t first = 0;
  uint32_t count = 0;
};

// The classes that have been rewritten. Nothing calls the JVM under the lock, where a thread could be
// suspended.
class Classes {
 public:
  struct Rewritten {
    const CountedClass* counted;
    std::string bytes;
  };

  explicit Classes(count::Hints hints) : hints_(std::move(hints)) {}

  // Nothing if the class must load as it is. `jni` may be null for the boot loader.
  std::optional<Rewritten> rewrite(JNIEnv* jni, jobject loader, const char* name, Bytes bytes);
  void leave_out(const std::string& reason, std::string name, count::Absence absence = count::Absence::usual);

  bool counts_all() const { return hints_.allow_all(); }
  // Until it does, the JDK may keep its intrinsics.
  bool counts_in_jdk() const { return counts_in_jdk_; }
  // 0 for a method that is not counted.
  uint32_t counters_of(uint32_t id) const;
  // `slot` must be some method's.
  Slots slots_around(uint32_t slot) const;
  uint32_t segments_in_use() const;
  // In no order. They stay where they are.
  std::vector<const CountedClass*> all() const;
  Uncounted uncounted() const;

 private:
  uint32_t reserve_ids(size_t count);
  uint32_t reserve_slots(uint32_t id, uint32_t counters);

  count::Hints hints_;
  std::atomic<bool> counts_in_jdk_ = hints_.allow_all();
  mutable std::mutex mutex_;
  std::deque<CountedClass> classes_;
  std::vector<uint16_t> counters_;
  std::vector<Slots> slots_;
  Uncounted uncounted_;
};

// From the JVM's methods to our ids, among the classes loaded so far.
class MethodIds {
 public:
  MethodIds(jvmtiEnv* jvmti, JNIEnv* jni, const Classes& classes);
  std::optional<uint32_t> find(jmethodID method);

 private:
  std::optional<uint32_t> search(jmethodID method) const;

  jvmtiEnv* jvmti_;
  JNIEnv* jni_;
  std::multimap<std::string_view, const CountedClass*> by_name_;
  std::map<jmethodID, std::optional<uint32_t>> found_;
};

}  // namespace hotline::jvm
