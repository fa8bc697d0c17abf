#include "jvm/counter_arrays.h"

#include <algorithm>

#include "jvm/rewrite/support.h"

namespace hotline::jvm {
namespace {

template <typename Array>
Array element(JNIEnv* jni, jobjectArray array, jsize index) {
  return static_cast<Array>(jni->GetObjectArrayElement(array, index));
}

void read_element(JNIEnv* jni, jobjectArray array, jsize index, uint32_t id,
                  const CounterArrays::Visit& visit) {
  auto* counters = element<jlongArray>(jni, array, index);
  if (counters == nullptr) return;
  std::vector<int64_t> values(jni->GetArrayLength(counters));
  jni->GetLongArrayRegion(counters, 0, values.size(), values.data());
  jni->DeleteLocalRef(counters);
  if (std::ranges::any_of(values, std::identity())) visit(id, values);
}

}  // namespace

CounterArrays::CounterArrays(JNIEnv* jni)
    : object_class_(keep_forever(jni, jni->FindClass(kObjectClass.data()))),
      counters_class_(keep_forever(jni, jni->GetObjectClass(jni->NewLongArray(0)))),
      page_class_(keep_forever(jni, jni->GetObjectClass(jni->NewObjectArray(0, counters_class_, nullptr)))) {}

void CounterArrays::make_spare(JNIEnv* jni) {
  spare_ = keep_forever(jni, or_null(jni, jni->NewLongArray(kMostCounters)));
}

jobjectArray CounterArrays::owners_table(JNIEnv* jni, size_t number) const {
  if (owners_[number] != nullptr) return owners_[number];
  const OwnersTable& table = kOwnersTables[number];
  const std::lock_guard lock(new_table_mutex_);
  if (owners_[number] == nullptr) {
    jobjectArray array =
        or_null(jni, jni->NewObjectArray(table.end_id - table.first_id, object_class_, nullptr));
    jni->SetStaticObjectField(
        object_class_, jni->GetStaticFieldID(object_class_, table.field.name, table.field.descriptor), array);
    owners_[number] = keep_forever(jni, array);
  }
  return owners_[number];
}

bool CounterArrays::add_for_owner(JNIEnv* jni, const CountedClass& counted) const {
  for (uint32_t index = 0; index < counted.counters.size() && counted.first_id + index < kOwnersCapacity;
       ++index) {
    if (counted.counters[index] == 0) continue;
    const uint32_t id = counted.first_id + index;
    jobjectArray table = owners_table(jni, owners_table_of(id));
    jlongArray counters = or_null(jni, jni->NewLongArray(counted.counters[index]));
    if (table == nullptr || counters == nullptr) return false;
    jni->SetObjectArrayElement(table, id - kOwnersTables[owners_table_of(id)].first_id, counters);
    jni->DeleteLocalRef(counters);
  }
  return true;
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

void CounterArrays::read_owners(JNIEnv* jni, const Classes& classes, const Visit& visit) const {
  for (const CountedClass* counted : classes.all()) {
    const uint32_t end = std::min<uint32_t>(counted->first_id + counted->counters.size(), kOwnersCapacity);
    for (uint32_t id = counted->first_id; id < end; ++id) {
      const size_t number = owners_table_of(id);
      if (owners_[number] != nullptr)
        read_element(jni, owners_[number], id - kOwnersTables[number].first_id, id, visit);
    }
  }
}

void CounterArrays::read(JNIEnv* jni, jthread thread, const Visit& visit) const {
  const LocalFrame frame(jni);
  jobjectArray pages = pages_of(jni, thread);
  for (jsize number = pages != nullptr ? jni->GetArrayLength(pages) : 0; number-- > 0;) {
    auto* page = element<jobjectArray>(jni, pages, number);
    if (page == nullptr) continue;
    for (jsize index = 0; index < kPageSize; ++index)
      read_element(jni, page, index, number * kPageSize + index, visit);
    jni->DeleteLocalRef(page);
  }
}

}  // namespace hotline::jvm
