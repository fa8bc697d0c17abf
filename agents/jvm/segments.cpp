#include "jvm/segments.h"

#include <algorithm>

namespace hotline::jvm {
namespace {

constexpr uint64_t kPartsOfHeap = 16;  // We take one.

}  // namespace

Segments::Segments(const Classes& classes, uint64_t heap_size)
    : classes_(classes), left_(heap_size / kPartsOfHeap / (kSegmentSize * sizeof(jlong))) {}

jlongArray Segments::of(JNIEnv* jni, jthread thread, uint32_t segment) {
  if (segment == fields_.size()) fields_.push_back(thread_field(jni, segment_name(segment).c_str(), "[J"));
  return static_cast<jlongArray>(jni->GetObjectField(thread, fields_[segment]));
}

void Segments::give(JNIEnv* jni, jthread thread, uint32_t count, bool is_main) {
  for (uint32_t segment = 0; segment < count; ++segment) {
    const LocalFrame frame(jni);
    if (of(jni, thread, segment) != nullptr) continue;
    if (!free_.empty()) {
      jni->SetObjectField(thread, fields_[segment], free_.back());
      jni->DeleteGlobalRef(free_.back());
      free_.pop_back();
    } else if (left_ > 0 || is_main) {
      jlongArray array = or_null(jni, jni->NewLongArray(kSegmentSize));
      left_ = array != nullptr ? left_ - 1 : 0;
      jni->SetObjectField(thread, fields_[segment], array);
    }
  }
}

void Segments::read(JNIEnv* jni, jlongArray array, uint32_t segment, const CounterArrays::Visit& visit) {
  jni->GetLongArrayRegion(array, 0, kSegmentSize, copy_.data());
  for (auto next = copy_.begin(); (next = std::find_if(next, copy_.end(), std::identity())) != copy_.end();) {
    const Slots slots = classes_.slots_around(segment * kSegmentSize + (next - copy_.begin()));
    const std::span counters = std::span(copy_).subspan(slots.first % kSegmentSize, slots.count);
    visit(slots.id, counters);
    std::ranges::fill(counters, 0);
  }
}

void Segments::read(JNIEnv* jni, jthread thread, const CounterArrays::Visit& visit) {
  for (uint32_t segment = 0; segment < fields_.size(); ++segment) {
    const LocalFrame frame(jni);
    if (jlongArray array = of(jni, thread, segment)) read(jni, array, segment, visit);
  }
}

void Segments::take_back(JNIEnv* jni, jthread thread, const CounterArrays::Visit& visit) {
  for (uint32_t segment = 0; segment < fields_.size(); ++segment) {
    const LocalFrame frame(jni);
    jlongArray array = of(jni, thread, segment);
    if (array == nullptr) continue;
    jni->SetObjectField(thread, fields_[segment], nullptr);
    read(jni, array, segment, visit);
    jni->SetLongArrayRegion(array, 0, kSegmentSize, copy_.data());
    free_.push_back(keep_forever(jni, array));
  }
}

}  // namespace hotline::jvm
