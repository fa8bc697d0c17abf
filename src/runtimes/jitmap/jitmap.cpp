#include "runtimes/jitmap/jitmap.h"

#include "base/text.h"
#include "runtimes/jitmap/jit_names.h"
#include "unwind/runtime.h"

namespace hotline {
namespace {

class JitProcess final : public RuntimeProcess {
 public:
  JitProcess(const Target& target, const std::vector<RuntimeTraits>& others)
      : target_(target), others_(others), names_(std::make_shared<jitmap::JitNames>(target)) {
    for (const Mapping& mapping : target.mappings.all()) on_mapping(mapping);
    poll();
  }
  ~JitProcess() override {
    if (names_.use_count() > 1) names_->process_ended();
  }

  // A perf map has no times but those at which we see it grow.
  void poll() override {
    constexpr Nanoseconds kYouth = 2 * kSecond;
    constexpr Nanoseconds kRestWithoutLog = 200 * kMillisecond;
    if (!target_.is_live) return;
    // Most VMs never write one, and looking for it costs as much as several samples.
    const Nanoseconds now = target_.memory.now();
    if (!names_->has_log() && now > attach_time_ + kYouth && now < last_look_ + kRestWithoutLog) return;
    last_look_ = now;
    names_->catch_up();
  }

  bool can_wait() const override { return !names_->has_log(); }

  std::shared_ptr<LateNames> late_names() override { return names_; }

  SiteFrames symbolize(Address address) override {
    const Mapping* mapping = target_.mappings.find(address);
    return target_.is_live && (mapping == nullptr || !mapping->image) ? names_->current_frames(address)
                                                                      : SiteFrames{};
  }

  std::vector<CodeRange> code_map() override { return names_->current_code(); }

  void on_mapping(const Mapping& mapping) override {
    const std::string_view name = base_name(mapping.path);
    for (const RuntimeTraits& other : others_) {
      if (other.jit_binary.empty() || !name.starts_with(other.jit_binary)) continue;
      names_->set_known_vms(list_runtimes(others_, "and", [](const RuntimeTraits& each) {
        return each.jit_binary.empty() ? "" : each.label;
      }));
    }
    // After a fork, the parent's dump goes on to describe code that the child does not have.
    if (!names_->has_dump() && name.starts_with("jit-") && name.ends_with(".dump") &&
        mapping.time >= target_.start_time)
      names_->add_dump(mapping.path);
  }

 private:
  const Target& target_;
  const std::vector<RuntimeTraits>& others_;
  std::shared_ptr<jitmap::JitNames> names_;
  const Nanoseconds attach_time_ = target_.memory.now();
  Nanoseconds last_look_ = 0;
};

class JitmapRuntime final : public Runtime {
 public:
  explicit JitmapRuntime(std::vector<RuntimeTraits> others) : others_(std::move(others)) {}

  std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const override {
    const Target& target = host.target();
    const bool may_be_generated = !mapping.image && mapping.path != "[vsyscall]" && mapping.path != "[vdso]";
    return may_be_generated && (target.is_live || target.origin)
               ? std::make_unique<JitProcess>(target, others_)
               : nullptr;
  }

 private:
  std::vector<RuntimeTraits> others_;
};

}  // namespace

RuntimeTraits jitmap::traits(const std::vector<RuntimeTraits>& others) {
  return {.kind = RuntimeKind::jit,
          .key = "jit",
          .label = "JIT",
          .hue = 178,
          .make = [others] { return std::make_unique<JitmapRuntime>(others); },
          .rules = jitmap::rules,
          .may_lack_lines = true};
}

}  // namespace hotline
