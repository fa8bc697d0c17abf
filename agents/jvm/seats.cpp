#include "jvm/seats.h"

#include <algorithm>

namespace hotline::jvm {

Seats::Seats(JNIEnv* jni)
    : object_class_(keep_forever(jni, jni->FindClass(kObjectClass.data()))),
      counters_class_(keep_forever(jni, jni->GetObjectClass(jni->NewLongArray(0)))) {
  jclass page_class = jni->GetObjectClass(jni->NewObjectArray(0, object_class_, nullptr));
  rows_ = keep_forever(jni, jni->NewObjectArray(kOwnersCapacity / kPageSize, page_class, nullptr));
  jni->SetStaticObjectField(object_class_, jni->GetStaticFieldID(object_class_, kRows.name, kRows.descriptor),
                            rows_);
  seats_[kNoSeat].is_taken = true;
}

jfieldID Seats::field(JNIEnv* jni) {
  if (field_ == nullptr) field_ = thread_field(jni, kThreadSeat.name, kThreadSeat.descriptor);
  return field_;
}

void Seats::take(JNIEnv* jni, jthread thread) {
  jfieldID seat = field(jni);
  const std::lock_guard lock(mutex_);
  auto* free = std::ranges::find(seats_, false, &Seat::is_taken);
  if (free == seats_.end()) return;
  free->is_taken = true;
  jni->SetIntField(thread, seat, static_cast<jint>(free - seats_.begin()));
}

// Compiled code holds a row as a constant, so none may ever be replaced.
jobjectArray Seats::row_of(JNIEnv* jni, uint32_t id) {
  const std::lock_guard lock(mutex_);
  jobjectArray page = inner_array(jni, rows_, id / kPageSize, kPageSize, object_class_);
  return page != nullptr ? inner_array(jni, page, id % kPageSize, kSeatCount, counters_class_) : nullptr;
}

void Seats::add(JNIEnv* jni, jthread thread, uint32_t id, jlongArray counters) {
  const jint seat = jni->GetIntField(thread, field(jni));
  jobjectArray row = seat != kNoSeat && id < kOwnersCapacity ? row_of(jni, id) : nullptr;
  if (row == nullptr) return;
  jni->SetObjectArrayElement(row, seat, counters);
  seats_[seat].ids.push_back(id);
}

void Seats::leave(JNIEnv* jni, jthread thread) {
  const jint seat = jni->GetIntField(thread, field(jni));
  if (seat == kNoSeat) return;
  jni->SetIntField(thread, field(jni), kNoSeat);
  for (const uint32_t id : seats_[seat].ids) {
    const LocalFrame frame(jni);
    jni->SetObjectArrayElement(row_of(jni, id), seat, nullptr);
  }
  const std::lock_guard lock(mutex_);
  seats_[seat] = {};
}

}  // namespace hotline::jvm
