#include "jvm/classes.h"

#include "base/error.h"
#include "jvm/rewrite/support.h"

namespace hotline::jvm {
namespace {

// JDK 8 alone shows us its hidden classes, whose methods we could not tell apart later.
bool is_hidden_in_jdk_8(const char* given_name, std::string_view name) {
  return given_name == nullptr &&
         (name.starts_with("java/lang/invoke/") || name.find("$$Lambda$") != name.npos);
}

bool is_in_jdk(std::string_view class_name) {
  const auto is_under = [&](std::string_view package) { return class_name.starts_with(package); };
  return is_under("java/") || is_under("jdk/") || is_under("sun/") || is_under("com/sun/");
}

// Which of the JDK's large tables a run happens to load says nothing about the program.
count::Absence absence_of(std::string_view class_name, std::string_view method = {}) {
  return is_in_jdk(class_name) || method == "finalize" ? count::Absence::usual : count::Absence::of_code;
}

// An overloaded method's name has the types of its parameters too.
std::vector<bool> wanted_methods(const java::ClassFile& file, const count::Hints& hints) {
  const auto is_overloaded = [&](const java::Member& method) {
    return std::ranges::count(file.methods(), method.name, &java::Member::name) > 1;
  };
  std::vector<bool> wanted;
  if (hints.allow_all()) return wanted;
  for (const java::Member& method : file.methods()) {
    wanted.push_back(
        hints.allow(dotted(file.name()).append(".").append(method.name)) ||
        (hints.allow(dotted(method.descriptor) + " boolean byte char double float int long short") &&
         is_overloaded(method)));
  }
  return wanted;
}

}  // namespace

std::optional<Classes::Rewritten> Classes::rewrite(JNIEnv* jni, jobject loader, const char* name,
                                                   Bytes bytes) {
  try {
    const java::ClassFile file(bytes);
    if (is_hidden_in_jdk_8(name, file.name()) || is_rewritten(file)) return std::nullopt;
    std::vector<bool> wanted = wanted_methods(file, hints_);
    const bool wants_any = hints_.allow_all() || std::ranges::count(wanted, true) > 0;
    if (!wants_any && file.name() != kObjectClass && file.name() != kThreadClass) return std::nullopt;
    if (wants_any && is_in_jdk(file.name())) counts_in_jdk_ = true;
    // Thread's constructors tell the helpers that there is a current thread.
    for (size_t index = 0; file.name() == kThreadClass && index < wanted.size(); ++index)
      wanted[index] = wanted[index] || file.methods()[index].name == "<init>";
    CountedClass counted{.name = std::string(file.name()),
                         .original = std::string(as_text(bytes)),
                         .options = {.wanted = wanted}};
    counted.twins = counted.options.twins(file);
    counted.options.first_id = reserve_ids(file.methods().size() + counted.twins.size());
    RewrittenClass rewritten =
        rewrite_class(file, counted.options, std::bind_front(&Classes::reserve_slots, this));
    for (const RewrittenMethod& result : rewritten.methods) {
      if (!result.why_not.empty()) {
        const std::string_view method = file.methods()[counted.first_slots.size()].name;
        leave_out(result.why_not, dotted(file.name()).append(".").append(method),
                  absence_of(file.name(), method));
      }
      counted.first_slots.push_back(result.first_slot);
    }
    if (loader != nullptr) counted.loader = jni->NewWeakGlobalRef(loader);
    const std::lock_guard lock(mutex_);
    std::ranges::transform(rewritten.methods, counters_.begin() + counted.options.first_id,
                           &RewrittenMethod::counters);
    return Rewritten{&classes_.emplace_back(std::move(counted)), std::move(rewritten.bytes)};
  } catch (const std::exception& error) {
    leave_out(fmt::format("the class could not be rewritten: {}", error.what()),
              name != nullptr ? dotted(name) : "a class without a name",
              absence_of(name != nullptr ? name : ""));
    return std::nullopt;
  }
}

uint32_t Classes::reserve_ids(size_t count) {
  const std::lock_guard lock(mutex_);
  counters_.resize(counters_.size() + count);
  return counters_.size() - count;
}

uint32_t Classes::reserve_slots(uint32_t id, uint32_t counters) {
  const std::lock_guard lock(mutex_);
  uint32_t first = slots_.empty() ? 0 : slots_.back().first + slots_.back().count;
  if (first % kSegmentSize + counters > kSegmentSize) first += kSegmentSize - first % kSegmentSize;
  if (counters > kMostCounters || first >= kSegmentCount * kSegmentSize) return kNone;
  slots_.push_back({id, first, counters});
  return first;
}

Slots Classes::slots_around(uint32_t slot) const {
  const std::lock_guard lock(mutex_);
  return *std::prev(std::ranges::upper_bound(slots_, slot, {}, &Slots::first));
}

uint32_t Classes::segments_in_use() const {
  const std::lock_guard lock(mutex_);
  return slots_.empty() ? 0 : slots_.back().first / kSegmentSize + 1;
}

void Classes::leave_out(const std::string& reason, std::string name, count::Absence absence) {
  const std::lock_guard lock(mutex_);
  uncounted_[reason].emplace(std::move(name), absence);
}

uint32_t Classes::counters_of(uint32_t id) const {
  const std::lock_guard lock(mutex_);
  return id < counters_.size() ? counters_[id] : 0;
}

std::vector<const CountedClass*> Classes::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<const CountedClass*> all;
  all.reserve(classes_.size());
  for (const CountedClass& each : classes_) all.push_back(&each);
  return all;
}

Uncounted Classes::uncounted() const {
  const std::lock_guard lock(mutex_);
  return uncounted_;
}

MethodIds::MethodIds(jvmtiEnv* jvmti, JNIEnv* jni, const Classes& classes) : jvmti_(jvmti), jni_(jni) {
  for (const CountedClass* each : classes.all()) by_name_.emplace(each->name, each);
}

std::optional<uint32_t> MethodIds::find(jmethodID method) {
  const auto [entry, is_new] = found_.try_emplace(method);
  if (is_new) entry->second = search(method);
  return entry->second;
}

std::optional<uint32_t> MethodIds::search(jmethodID method) const {
  const LocalFrame frame(jni_);
  jclass type = nullptr;
  jobject loader = nullptr;
  jvmti_->GetMethodDeclaringClass(method, &type);
  jvmti_->GetClassLoader(type, &loader);
  const CountedClass* newest = nullptr;
  for (auto [each, end] = by_name_.equal_range(name_of(jvmti_, type)); each != end; ++each) {
    jweak its_loader = each->second->loader;
    if (loader == nullptr ? its_loader == nullptr : jni_->IsSameObject(its_loader, loader))
      newest = each->second;
  }
  if (newest == nullptr) return std::nullopt;
  const java::ClassFile file(as_bytes(newest->original));
  const MethodName wanted = name_of(jvmti_, method);
  uint32_t id = newest->options.first_id;
  for (const java::Member& each : file.methods()) {
    if (each.name == wanted.name && each.descriptor == wanted.descriptor) return id;
    ++id;
  }
  for (const Twin& twin : newest->twins) {
    const java::Member& each = file.methods()[twin.method];
    if (each.name == wanted.name && twin_descriptor(each.descriptor) == wanted.descriptor) return id;
    ++id;
  }
  return std::nullopt;
}

}  // namespace hotline::jvm
