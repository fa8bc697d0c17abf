#include "runtimes/hotspot/jvm.h"

namespace hotline::hotspot {

Jvm::Jvm(RuntimeHost& host, const Memory& live, std::shared_ptr<const Layout> layout, const Mapping& libjvm)
    : host_(host),
      layout_(std::move(layout)),
      libjvm_(libjvm.image),
      vm_(*layout_, libjvm.bias, live),
      settings_(vm_),
      class_clock_(make_class_clock(vm_)),
      code_clock_(make_code_clock(vm_)),
      objects_(vm_, settings_),
      methods_(vm_, interpreter_, objects_, class_clock_),
      code_(vm_, interpreter_, code_clock_),
      names_(vm_, settings_, interpreter_, methods_),
      virtual_threads_(vm_, settings_, host),
      frames_(vm_, code_, methods_, names_, virtual_threads_),
      threads_(vm_, objects_, host),
      allocations_(host, vm_, objects_, class_clock_),
      skipped_frames_(unknown_frame("native frames that cannot be unwound")),
      young_until_(host.now() + (host.target().start_time == 0 ? kSecond : 10 * kSecond)) {
  if (!settings_.program.empty()) host.name_program(settings_.program);
  if (layout_->release > kNewestTestedRelease) {
    host.note(
        fmt::format("JDK {} is newer than those that Hotline was tested with, 8 to {}; its own tables have "
                    "all that is needed, so it is read by those",
                    layout_->release, kNewestTestedRelease));
  }
  take_readings();
  if (settings_.uses_compiler && !settings_.debug_non_safepoints) ask_for_lines();
  if (host.measures_memory()) watch_allocations(libjvm);
}

// In JDK 8, but for G1, C1's stubs take a new buffer without calling the VM. They are made as C1 starts.
void Jvm::watch_allocations(const Mapping& libjvm) {
  if (!settings_.uses_buffers) {
    return host_.note(
        "a JVM's memory is not measured, since it runs with -XX:-UseTLAB. CPU time is still recorded");
  }
  if (settings_.refills_in_stubs && settings_.is_tiered && settings_.uses_compiler) {
    const auto change = change_of_flag(vm_, settings_.refill_flag_row, false, *libjvm_->elf);
    bool is_in_time = change && host_.change_own_child(*change);
    vm_.memory.forget();
    code_.heaps().for_each_blob(
        [&](const BlobHeader& blob) { is_in_time &= blob.name.find("Runtime1") == std::string::npos; });
    if (!is_in_time) {
      host_.note(
          "a JVM runs with FastTLABRefill, so the bytes of code that C2 has not yet compiled are missing; "
          "start it with -XX:-FastTLABRefill");
    }
  }
  allocations_.watch(libjvm);
}

// The compilers read the flag as they begin each method.
void Jvm::ask_for_lines() {
  const std::optional<ByteChange> change = change_of_flag(vm_, settings_.line_flag_row, true, *libjvm_->elf);
  settings_.debug_non_safepoints = change && host_.change_own_child(*change);
  if (settings_.debug_non_safepoints) return;
  host_.note(
      "a JVM runs without DebugNonSafepoints, so inlined code is charged to its caller, and compiled "
      "code to the line of its next call or safepoint; start it with -XX:+UnlockDiagnosticVMOptions "
      "-XX:+DebugNonSafepoints");
}

// The flag does nothing for what was compiled before it was set. That is little, and soon replaced, unless
// the recorder was held up while the JVM started.
void Jvm::watch_for_early_code() {
  constexpr uint64_t kLeastSamples = 20;
  constexpr uint64_t kOneIn = 20;
  if (!settings_.debug_non_safepoints || frames_.progress().frames_to_last_method == 0) return;
  ++java_samples_;
  if (!frames_.progress().lacks_position || ++early_samples_ < kLeastSamples) return;
  if (early_samples_ * kOneIn < java_samples_ || std::exchange(has_noted_early_code_, true)) return;
  host_.note(
      "a JVM compiled some code before DebugNonSafepoints was set, so there inlined code is charged to its "
      "caller; start it with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints");
}

// Whatever is read from here on is no older than `reading_time_`.
void Jvm::take_readings() {
  reading_time_ = host_.now();
  vm_.memory.forget();
  class_clock_.take_reading(reading_time_);
  code_clock_.take_reading(reading_time_);
}

void Jvm::poll() {
  constexpr Nanoseconds kCleaningInterval = 5 * kSecond;
  take_readings();
  if (reading_time_ < replaces_classes_until_) host_.hurry();
  if (reading_time_ < next_cleaning_) return;
  next_cleaning_ = reading_time_ + kCleaningInterval;
  code_.drop_abandoned();
  methods_.drop_abandoned();
  threads_.drop_ended();
  locks_.forget_classes();
  allocations_.drop_ended();
}

void Jvm::set_sample_time(Nanoseconds time) {
  if (time > reading_time_) take_readings();
  class_clock_.set_sample_time(time);
  code_clock_.set_sample_time(time);
}

// Prompt draining is costly. It pays while the last moments of a JVM would be a large part of its profile.
void Jvm::hurry_if_names_are_at_risk() {
  // Each change of classes costs the names of one batch, and on crowded cores the next is long in coming.
  constexpr Nanoseconds kWaitForNextChange = 250 * kMillisecond;
  if (class_clock_.is_ticking()) replaces_classes_until_ = reading_time_ + kWaitForNextChange;
  const bool frees_code = code_clock_.is_ticking() || class_clock_.is_ticking();
  if (frees_code) calm_.disturb();
  if (reading_time_ < young_until_ || frees_code) host_.hurry();
}

void Jvm::begin(Walk& walk) {
  const Snapshot& snapshot = walk.snapshot();
  set_sample_time(snapshot.time);
  frames_.begin();
  if (threads_.on_sample(snapshot)) {
    calm_.disturb();  // A thread's name ends with it.
    hurry_if_names_are_at_risk();
  }
  virtual_threads_.begin(walk, threads_.carrier(snapshot.tid));
}

Step Jvm::step(Walk& walk) {
  Step step = Step::not_mine;
  while (step != Step::ended && code_.heaps().contains(walk.pc())) {
    step = walk.frames().size() < Walk::kMaxFrames ? frames_.step(walk) : walk.truncate("too many frames");
  }
  return step;
}

// Where native code cannot be unwound, the JVM's own note of the next Java frame leads past it. For
// frames that have called back into Java, that note is on the stack. For the innermost it is in the
// thread's structure, which can be read only while the thread sleeps.
bool Jvm::resume_at_anchor(Walk& walk) {
  const FrameStepper::Progress& progress = frames_.progress();
  const bool may_read_thread = walk.snapshot().waiting && progress.frames_to_last_method == 0;
  const std::optional<FrameAnchor> anchor =
      may_read_thread ? threads_.anchor_of(walk.snapshot().tid) : progress.outer_anchor;
  if (!anchor || anchor->sp < walk.sp()) return false;
  const Address pc =
      anchor->pc != 0 ? anchor->pc : walk.memory().word(anchor->sp - sizeof(Address)).value_or(0);
  if (!code_.heaps().contains(pc)) return false;

  if (!code_.heaps().contains(walk.pc())) walk.push(skipped_frames_);
  walk.clear_truncation();
  walk.return_to(pc, anchor->sp);
  walk.registers().set(kFramePointer, anchor->fp);
  walk.registers().forget(kBytecodePointer);
  return true;
}

// The VM's frames between a thread's start and its first Java method are the same in every stack.
void Jvm::hide_thread_start(Walk& walk) const {
  const size_t first = frames_.progress().frames_to_last_method;
  if (first == 0 || first > walk.frames().size() || !walk.truncation().empty()) return;
  for (WalkedFrame& frame : std::span(walk.frames()).subspan(first)) {
    if (frame.mapping != nullptr && frame.mapping->image != libjvm_) break;
    frame.vm_frame = true;
  }
}

// Likewise those between the breakpoint and what allocates. Reports find them by themselves only beneath a
// Java frame, and not beneath a JNI library's.
void Jvm::hide_allocator(Walk& walk) const {
  const size_t method = frames_.progress().frames_to_first_method;
  if (method == 0 || method > walk.frames().size()) return;
  for (WalkedFrame& frame : std::span(walk.frames()).first(method - 1)) {
    if (frame.mapping != nullptr && frame.mapping->image != libjvm_) break;
    frame.vm_frame = true;
  }
}

void Jvm::finish(Walk& walk) {
  constexpr int kMostResumptions = 64;
  for (int count = 0; count < kMostResumptions && !walk.truncation().empty() &&
                      (resume_at_anchor(walk) || frames_.skip_to_carrier(walk));
       ++count) {
    const Address resumed = walk.sp();
    for (Step last = Step::stepped; last == Step::stepped && walk.frames().size() < Walk::kMaxFrames;) {
      last = step(walk);
      if (last == Step::not_mine) last = walk.step_native();
    }
    if (walk.sp() == resumed) break;
  }
  hide_thread_start(walk);
  if (walk.snapshot().trigger == Trigger::breakpoint) {
    hide_allocator(walk);
    allocations_.label(walk);
  } else {
    watch_for_early_code();
  }
  const uint64_t learned = code_.learned() + methods_.learned() + allocations_.learned();
  calm_.add_sample(walk.snapshot().time, learned != learned_);
  if (std::exchange(learned_, learned) != learned) hurry_if_names_are_at_risk();
}

SiteFrames Jvm::symbolize(Address address) {
  if (!code_.heaps().contains(address)) return {};
  set_sample_time(host_.now());
  CodeAddress* spot = code_.find(address, true);
  const Site* site = spot == nullptr ? nullptr : names_.site_at(*spot, address);
  return site == nullptr ? SiteFrames{} : site->frames();
}

std::vector<CodeRange> Jvm::code_map() {
  set_sample_time(host_.now());
  interpreter_.read_once(vm_);
  return names_.code_map(code_.heaps());
}

}  // namespace hotline::hotspot
