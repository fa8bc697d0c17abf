#include "jvm/segments.h"

#include <algorithm>
#include <cstring>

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

void Segments::empty(JNIEnv* jni, jlongArray array, uint32_t segment, const CounterArrays::Visit& visit) {
  constexpr uint32_t kStep = 128;
  static constexpr int64_t kZeros[kStep] = {};
  jni->GetLongArrayRegion(array, 0, kSegmentSize, copy_.data());
  for (uint32_t start = 0; start < kSegmentSize; start += kStep) {
    // Nearly all are zero, and a program may end thousands of threads.
    if (std::memcmp(&copy_[start], kZeros, sizeof kZeros) == 0) continue;
    for (uint32_t index = start; index < start + kStep; ++index) {
      if (copy_[index] == 0) continue;
      const Slots slots = classes_.slots_around(segment * kSegmentSize + index);
      const std::span counters = std::span(copy_).subspan(slots.first % kSegmentSize, slots.count);
      visit(slots.id, counters);
      std::ranges::fill(counters, 0);
      jni->SetLongArrayRegion(array, slots.first % kSegmentSize, slots.count, counters.data());
    }
  }
}

void Segments::take_back(JNIEnv* jni, jthread thread, const CounterArrays::Visit& visit) {
  for (uint32_t segment = 0; segment < fields_.size(); ++segment) {
    const LocalFrame frame(jni);
    jlongArray array = of(jni, thread, segment);
    if (array == nullptr) continue;
    jni->SetObjectField(thread, fields_[segment], nullptr);
    empty(jni, array, segment, visit);
    free_.push_back(keep_forever(jni, array));
  }
}

}  // namespace hotline::jvm
