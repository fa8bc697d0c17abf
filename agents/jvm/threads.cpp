#include "jvm/threads.h"

#include <unistd.h>

#include <algorithm>

namespace hotline::jvm {
namespace {

constexpr size_t kMostNamedThreads = 2000;
constexpr size_t kThreadsBetweenSweeps = 256;

}  // namespace

Threads::Threads(jvmtiEnv* jvmti, JNIEnv* jni, Classes& classes, uint64_t heap_size)
    : jvmti_(jvmti), classes_(classes), arrays_(jni), main_tid_(gettid()), segments_(classes, heap_size) {}

void Threads::on_vm_init(JNIEnv* jni) {
  arrays_.make_spare(jni);
  const std::lock_guard lock(mutex_);
  has_started_ = true;
  for (const Live& live : live_) give_segments(jni, live);
}

// A thread gets a segment before it needs it, or else the JIT would keep the slow way in some hot method.
void Threads::on_new_counters(JNIEnv* jni) {
  const uint32_t in_use = classes_.segments_in_use();
  const std::lock_guard lock(mutex_);
  if (finished_ || in_use <= segments_given_) return;
  segments_given_ = in_use;
  for (const Live& live : live_) give_segments(jni, live);
}

void Threads::give_segments(JNIEnv* jni, const Live& live) {
  const bool is_main = live.tid == main_tid_;
  // While the JVM starts it cannot collect garbage, and its heap may be tiny.
  if (is_main || (live.tid != 0 && has_started_)) segments_.give(jni, live.thread, segments_given_, is_main);
}

jlongArray Threads::allocate(JNIEnv* jni, jthread thread, uint32_t id) {
  if (thread == nullptr) return arrays_.early(jni, id, classes_.counters_of(id));
  const bool is_first = !arrays_.has_started(jni, thread);
  jlongArray array = arrays_.add(jni, thread, id, classes_.counters_of(id));
  if (is_first && arrays_.has_started(jni, thread)) start(jni, thread);
  if (array == nullptr) {
    classes_.leave_out("the heap had no room for counters", "some calls", count::Absence::accident);
    return arrays_.spare();
  }
  return array;
}

void Threads::start(JNIEnv* jni, jthread thread) {
  const bool is_virtual = virtual_class_ != nullptr && jni->IsInstanceOf(thread, virtual_class_);
  const std::lock_guard lock(mutex_);
  if (finished_) return;
  if (is_virtual && live_.size() >= next_sweep_) retire_ended_virtual_threads(jni);
  live_.push_back({keep_forever(jni, thread), is_virtual ? 0 : static_cast<uint32_t>(gettid())});
  give_segments(jni, live_.back());
}

void Threads::on_thread_end(JNIEnv* jni) {
  // The thread that calls System.exit is said to end too, and finish() must see its frames.
  if (jint depth = 0; jvmti_->GetFrameCount(nullptr, &depth) == JVMTI_ERROR_NONE && depth > 0) return;
  const auto tid = static_cast<uint32_t>(gettid());
  const std::lock_guard lock(mutex_);
  if (finished_) return;
  const auto live = std::ranges::find(live_, tid, &Live::tid);
  if (live != live_.end()) retire(jni, live);
}

void Threads::retire(JNIEnv* jni, std::list<Live>::iterator live) {
  collect(jni, *live, nullptr);
  arrays_.drop(jni, live->thread);
  jni->DeleteGlobalRef(live->thread);
  live_.erase(live);
}

// A virtual thread runs on after its end event, and JVMTI must not be called while one is being mounted.
void Threads::retire_ended_virtual_threads(JNIEnv* jni) {
  jfieldID state = jni->GetFieldID(virtual_class_, "state", "I");
  jfieldID ended = state != nullptr ? jni->GetStaticFieldID(virtual_class_, "TERMINATED", "I") : nullptr;
  jni->ExceptionClear();
  for (auto next = live_.begin(); ended != nullptr && next != live_.end();) {
    const auto live = next++;
    if (live->tid == 0 &&
        jni->GetIntField(live->thread, state) == jni->GetStaticIntField(virtual_class_, ended)) {
      retire(jni, live);
    }
  }
  next_sweep_ = live_.size() + std::max(live_.size() / 2, kThreadsBetweenSweeps);
}

uint32_t Threads::row_of(JNIEnv* jni, const Live& live) {
  ThreadName name{0, live.tid == 0 ? "[virtual threads]" : "[other threads]"};
  if (live.tid != 0 && (live.tid == main_tid_ || rows_.size() < kMostNamedThreads)) {
    const LocalFrame frame(jni);
    jvmtiThreadInfo info{};
    jvmti_->GetThreadInfo(live.thread, &info);
    name = {live.tid, take_text(jvmti_, info.name)};
  }
  const auto [row, is_new] = rows_.try_emplace({name.tid, name.name}, harvest_.threads.size());
  if (is_new) harvest_.threads.push_back(name);
  return row->second;
}

void Threads::collect(JNIEnv* jni, const Live& live, MethodIds* ids_of_frames) {
  const uint32_t row = row_of(jni, live);
  const auto add = [&](uint32_t id, std::span<const int64_t> counters) {
    std::vector<int64_t>& sums = harvest_.methods[id][row].counters;
    sums.resize(counters.size());
    std::ranges::transform(sums, counters, sums.begin(), std::plus());
  };
  if (live.tid == main_tid_) arrays_.take_early(jni, add);
  arrays_.read(jni, live.thread, add);
  segments_.take_back(jni, live.thread, add);
  if (ids_of_frames != nullptr) collect_frames(live, row, *ids_of_frames);
}

void Threads::collect_frames(const Live& live, uint32_t row, MethodIds& ids) {
  jint depth = 0;
  jvmti_->GetFrameCount(live.thread, &depth);
  std::vector<jvmtiFrameInfo> frames(depth);
  if (depth == 0 || jvmti_->GetStackTrace(live.thread, 0, depth, frames.data(), &depth) != JVMTI_ERROR_NONE)
    return;
  for (const jvmtiFrameInfo& frame : std::span(frames).first(depth)) {
    const std::optional<uint32_t> id = frame.location >= 0 ? ids.find(frame.method) : std::nullopt;
    const uint32_t counters = id ? classes_.counters_of(*id) : 0;
    if (counters == 0) continue;
    jlocation first = 0;
    jlocation last = 0;
    jvmti_->GetMethodLocation(frame.method, &first, &last);
    Activity& activity = harvest_.methods[*id][row];
    activity.counters.resize(counters);
    activity.frames.push_back({static_cast<uint32_t>(frame.location), static_cast<uint32_t>(last + 1)});
  }
}

Harvest Threads::finish(JNIEnv* jni) {
  {
    const std::lock_guard lock(mutex_);
    finished_ = true;
  }
  jthread current = nullptr;
  jvmti_->GetCurrentThread(&current);
  const bool is_virtual = virtual_class_ != nullptr && jni->IsInstanceOf(current, virtual_class_);
  ask_to_suspend(jvmti_);
  suspend_virtual_threads(jvmti_, {&current, is_virtual ? 1U : 0U});
  std::vector<jthread> suspended;
  for (const Live& live : live_) {
    if (live.tid == 0 || live.tid == static_cast<uint32_t>(gettid())) continue;
    const jvmtiError error = jvmti_->SuspendThread(live.thread);
    if (error == JVMTI_ERROR_NONE) suspended.push_back(live.thread);
    if (error == JVMTI_ERROR_MUST_POSSESS_CAPABILITY) {
      classes_.leave_out("another agent has the right to suspend threads",
                         "the last steps of threads that ran at the exit");
    }
  }
  MethodIds ids(jvmti_, jni, classes_);
  for (const Live& live : live_) collect(jni, live, &ids);
  for (jthread thread : suspended) jvmti_->ResumeThread(thread);
  resume_virtual_threads(jvmti_);
  return std::move(harvest_);
}

}  // namespace hotline::jvm
