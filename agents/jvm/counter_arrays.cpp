#include "jvm/counter_arrays.h"

#include <algorithm>
#include <utility>

#include "jvm/rewrite/support.h"

namespace hotline::jvm {
namespace {

template <typename Array>
Array element(JNIEnv* jni, jobjectArray array, jsize index) {
  return static_cast<Array>(jni->GetObjectArrayElement(array, index));
}

void read_array(JNIEnv* jni, jlongArray counters, uint32_t id, const CounterArrays::Visit& visit) {
  std::vector<int64_t> values(jni->GetArrayLength(counters));
  jni->GetLongArrayRegion(counters, 0, values.size(), values.data());
  if (std::ranges::any_of(values, std::identity())) visit(id, values);
}

}  // namespace

CounterArrays::CounterArrays(JNIEnv* jni)
    : counters_class_(keep_forever(jni, jni->GetObjectClass(jni->NewLongArray(0)))),
      page_class_(keep_forever(jni, jni->GetObjectClass(jni->NewObjectArray(0, counters_class_, nullptr)))) {}

void CounterArrays::make_spare(JNIEnv* jni) {
  spare_ = keep_forever(jni, or_null(jni, jni->NewLongArray(kMostCounters)));
}

jlongArray CounterArrays::early(JNIEnv* jni, uint32_t id, uint32_t counters) {
  jlongArray& array = early_[id];
  if (array == nullptr) array = keep_forever(jni, jni->NewLongArray(counters));
  return array;
}

jfieldID CounterArrays::field(JNIEnv* jni) const {
  if (field_ == nullptr) field_ = thread_field(jni, kThreadCounters.name, kThreadCounters.descriptor);
  return field_;
}

jobjectArray CounterArrays::pages_of(JNIEnv* jni, jthread thread) const {
  return static_cast<jobjectArray>(jni->GetObjectField(thread, field(jni)));
}

jobjectArray CounterArrays::pages_up_to(JNIEnv* jni, jthread thread, jsize page) const {
  jobjectArray old = pages_of(jni, thread);
  const jsize old_size = old != nullptr ? jni->GetArrayLength(old) : 0;
  if (page < old_size) return old;
  jobjectArray pages = or_null(jni, jni->NewObjectArray(page + page / 2 + 1, page_class_, nullptr));
  if (pages == nullptr) return nullptr;
  for (jsize each = 0; each < old_size; ++each) {
    if (jobject kept = jni->GetObjectArrayElement(old, each)) {
      jni->SetObjectArrayElement(pages, each, kept);
      jni->DeleteLocalRef(kept);
    }
  }
  jni->SetObjectField(thread, field(jni), pages);
  return pages;
}

jlongArray CounterArrays::add(JNIEnv* jni, jthread thread, uint32_t id, uint32_t counters) const {
  jobjectArray pages = pages_up_to(jni, thread, id / kPageSize);
  if (pages == nullptr) return nullptr;
  jobjectArray page = inner_array(jni, pages, id / kPageSize, kPageSize, counters_class_);
  if (page == nullptr) return nullptr;
  jlongArray array = or_null(jni, jni->NewLongArray(counters));
  jni->SetObjectArrayElement(page, id % kPageSize, array);
  return array;
}

void CounterArrays::take_early(JNIEnv* jni, const Visit& visit) {
  for (const auto& [id, array] : std::exchange(early_, {})) read_array(jni, array, id, visit);
}

void CounterArrays::read(JNIEnv* jni, jthread thread, const Visit& visit) const {
  const LocalFrame frame(jni);
  jobjectArray pages = pages_of(jni, thread);
  for (jsize number = pages != nullptr ? jni->GetArrayLength(pages) : 0; number-- > 0;) {
    auto* page = element<jobjectArray>(jni, pages, number);
    if (page == nullptr) continue;
    for (jsize index = 0; index < kPageSize; ++index) {
      auto* counters = element<jlongArray>(jni, page, index);
      if (counters == nullptr) continue;
      read_array(jni, counters, number * kPageSize + index, visit);
      jni->DeleteLocalRef(counters);
    }
    jni->DeleteLocalRef(page);
  }
}

}  // namespace hotline::jvm
