#include "runtimes/php/php_process.h"

#include "base/text.h"
#include "runtimes/kit/calm.h"
#include "runtimes/kit/start_up.h"
#include "runtimes/php/frame_recipe.h"
#include "runtimes/php/memory/memory_meter.h"
#include "runtimes/php/request.h"
#include "runtimes/php/stack_merger.h"
#include "runtimes/php/x86_64.h"

namespace hotline::php {
namespace {

// A short script may be gone before its samples are read, so its first ones carry all their names.
constexpr uint64_t kDetailedSamples = 100;
constexpr uint8_t kHandleException = 149;  // ZEND_HANDLE_EXCEPTION

class PhpProcess final : public RuntimeProcess {
 public:
  PhpProcess(RuntimeHost& host, const Mapping& mapping, std::shared_ptr<Shared> shared)
      : host_(host),
        image_(mapping.image),
        shared_(std::move(shared)),
        vm_{shared_->binary, mapping.bias, {shared_->binary, host.target(), mapping}} {
    if (handlers().empty()) host_.note(vm_.binary.unknown_handlers_message());
    look_at_process();
    host_.measures_memory() ? measure_memory() : write_recipe();
  }

  void poll() override {
    finder_.drop_what_is_stale();
    late_.forget_pages();  // An idle worker needs none.
    if (meter_) meter_->poll();
    if (vm_.globals.is_settled() || !looks_.is_due(host_.now())) return;
    vm_.globals.look(host_.target());
    if (vm_.globals.is_settled()) write_recipe();
    if (!looks_.is_overdue(host_.now())) host_.hurry();
  }

  // Opcache's functions outlast both a request and a worker, and a sample has the names of all others.
  bool can_wait() const override {
    return (vm_.lasting() == Lasting::opcache || calm_.has_set_in()) && !meter_;
  }

  Allocation on_breakpoint(const Snapshot& snapshot) override {
    return meter_ ? meter_->look_at(snapshot) : Allocation{};
  }
  void on_missed_hits() override {
    if (meter_) meter_->on_missed_hits();
  }
  void end_profile() override {
    if (meter_) meter_->end_profile();
  }

  void begin(Walk& walk) override {
    state_ = {};
    found_interpreter_ = false;
    frames_to_jit_code_ = 0;
    callee_code_ = 0;
    is_misread_ = false;
    if (meter_ && walk.snapshot().trigger == Trigger::event && !walk.snapshot().waiting)
      meter_->look_at(walk.snapshot());
    globals_ = vm_.globals.find_in(walk.snapshot(), walk.memory());
    current_ = globals_ ? vm_.layout().current_frame.read(walk.memory(), globals_->executor) : std::nullopt;
    if (current_.value_or(0) == 0) return;
    is_misread_ = !has_known_layout(walk.memory());
    if (is_misread_) return current_.reset();
    const bool is_first = !std::exchange(has_met_script_, true);
    const bool is_timed = walk.snapshot().trigger == Trigger::event;
    if (is_first) look_for_xdebug();
    // By the time that a script runs, PHP has surely chosen its SAPI and started opcache.
    const bool learns = is_first && !vm_.opcache;
    if (learns) look_at_process();
    const bool meets_thread =
        vm_.binary.is_thread_safe() && walk.snapshot().tid != walk.snapshot().pid && !vm_.has_threads;
    if (meets_thread) meet_thread();
    const bool has_lasted = is_timed && ++samples_ == kDetailedSamples && vm_.sapi == Vm::Sapi::command_line;
    if (learns || meets_thread || has_lasted) write_recipe();
  }

  Step step(Walk& walk) override {
    const Address code = walk.code_address();
    const bool in_jit_code = vm_.jit_code.contains(code);
    // execute_ex saves its caller's registers without telling the unwind tables, so only the first counts.
    if (!found_interpreter_ && (in_jit_code || handlers().in_interpreter(code - vm_.bias))) {
      found_interpreter_ = true;
      const bool is_in_handler = !vm_.binary.is_hybrid && !in_jit_code && callee_code_ != 0;
      state_ = {.frame = walk.registers().get(kFrameRegister).value_or(0),
                .opline = vm_.binary.is_hybrid ? walk.registers().get(kOplineRegister).value_or(0) : 0,
                .code = (is_in_handler ? callee_code_ : code) - vm_.bias,
                .in_jit_code = in_jit_code,
                .has_callee = !walk.frames().empty()};
    }
    callee_code_ = code;
    return in_jit_code ? step_jit_code(walk) : Step::not_mine;
  }

  void finish(Walk& walk) override {
    if (frames_to_jit_code_ != 0 && !walk.truncation().empty()) {
      walk.frames().resize(frames_to_jit_code_);
      walk.truncate("JIT code has no unwind tables");
    }
    // A new thread's globals hold anything at first, but not once it runs a script.
    if (is_misread_ && found_interpreter_) vm_.binary.refuse("is not laid out as that version's headers say");
    if (!current_) return merger_.mark_missing_frames(walk);
    if (vm_.sapi != Vm::Sapi::command_line) requests_.name_task(walk, vm_, *globals_);
    if (*current_ == 0) return;

    stack_.read(walk, globals_->executor, *current_, state_);
    calm_.add_sample(walk.snapshot().time, finder_.has_learned());
    merger_.merge(walk, stack_.frames());
    if (!stack_.truncation().empty()) walk.truncate(stack_.truncation());
    if (vm_.sapi == Vm::Sapi::command_line && !program_named_ && !stack_.outermost_file().empty()) {
      program_named_ = true;
      host_.name_program(stack_.outermost_file());
    }
  }

  SiteFrames symbolize(Address address) override {
    const auto* handler =
        image_->elf->section(".symtab") != nullptr ? nullptr : handlers().function_around(address - vm_.bias);
    return handler == nullptr ? SiteFrames{} : SiteFrames{handler_frame(*handler, image_->path)};
  }

  std::vector<CodeRange> code_map() override { return handlers().code_map(vm_.bias); }

 private:
  const Handlers& handlers() const { return vm_.binary.handlers; }

  void write_recipe() {
    const bool may_end_soon = vm_.sapi == Vm::Sapi::command_line && samples_ < kDetailedSamples;
    host_.set_recipe(make_recipe(vm_, may_end_soon ? Lasting::nothing : vm_.lasting(),
                                 meter_ ? std::optional(meter_->allocator()) : std::nullopt));
  }

  void measure_memory() {
    if (vm_.binary.allocator) {
      meter_.emplace(host_, vm_, vm_.binary.allocator->moved_by(vm_.bias));
    } else {
      host_.note(vm_.binary.name +
                 " has an allocator that is not as that version's source has it, so its "
                 "memory is not measured. CPU time is still recorded");
    }
    write_recipe();
    if (!meter_ || meter_->set_breakpoints()) return;
    meter_.reset();
    write_recipe();
  }

  // On the command line too, an extension can start threads.
  void meet_thread() {
    const Lasting earlier = vm_.lasting();
    vm_.has_threads = true;
    if (vm_.lasting() == earlier) return;
    late_.lasting().trim(0);
    if (vm_.opcache) share_lasting_code();
  }

  void look_at_process() {
    vm_.globals.look(host_.target());
    const Memory& memory = host_.target().memory;
    const auto name = memory.read_c_string(memory.read<Address>(vm_.variables.sapi_module).value_or(0), 32);
    if (!name) return;
    vm_.sapi = *name == "cli"             ? Vm::Sapi::command_line
               : name->ends_with("-fcgi") ? Vm::Sapi::fastcgi
                                          : Vm::Sapi::other_server;
    vm_.opcache = find_opcache(host_, vm_.layout());
    if (vm_.opcache) vm_.jit_code = vm_.opcache->jit_code;
    // In the memory model `shm`, opcache has several segments, and only the JIT's is known: it is executable.
    for (const Mapping& mapping : host_.target().mappings.all()) {
      if (mapping.path.starts_with("/SYSV")) vm_.jit_code = {mapping.start, mapping.end - mapping.start};
    }
    if (vm_.lasting() == Lasting::opcache) share_lasting_code();
  }

  void look_for_xdebug() {
    const auto is_xdebug = [](const Mapping& mapping) { return base_name(mapping.path) == "xdebug.so"; };
    if (std::ranges::none_of(host_.target().mappings.all(), is_xdebug)) return;
    host_.note("Xdebug is loaded; unless its mode is off, it slows PHP down and shifts the shares");
  }

  void share_lasting_code() {
    std::erase_if(shared_->opcaches, [](const auto& each) { return each.second.expired(); });
    std::weak_ptr<LastingCode>& known = shared_->opcaches[vm_.opcache->inode];
    std::shared_ptr<LastingCode> lasting = known.lock();
    if (!lasting) {
      known = lasting = std::make_shared<LastingCode>();
      lasting->restarts = vm_.opcache->restarts(host_.target().memory).value_or(0);
    }
    late_.share(std::move(lasting));
  }

  // The engine's oplines for exceptions lie beyond every other member that is read, and never change.
  bool has_known_layout(const SnapshotMemory& memory) const {
    const auto oplines = vm_.layout().exception_opline.read(memory, globals_->executor);
    return oplines &&
           std::ranges::all_of(*oplines, [](const Opline& each) { return each.opcode == kHandleException; });
  }

  // The step counts only if it leads to an indirect call by PHP, and from there to the root.
  Step step_jit_code(Walk& walk) {
    if (!std::exchange(noted_jit_, true)) {
      host_.note(
          "PHP's JIT keeps no table from its code to lines, so its time has a line only inside calls; "
          "for all lines, profile with opcache.jit=off");
    }
    const bool has_stepped = vm_.binary.is_hybrid ? leave_interpreter(walk) : leave_jit_handler(walk);
    walk.frames().back().location = walk.frame_for(jit_code_).location;
    walk.frames().back().vm_frame = true;
    if (frames_to_jit_code_ == 0) frames_to_jit_code_ = walk.frames().size();
    return has_stepped && is_call_of_interpreter(walk.pc()) ? Step::stepped
                                                            : walk.truncate("JIT code has no unwind tables");
  }

  // JIT code runs in the frame of the execute_ex that jumped to it, unless it has moved sp.
  bool leave_interpreter(Walk& walk) {
    if (handlers().interpreter_body() == 0) {
      walk.push(jit_code_);
      return false;
    }
    walk.registers().set(kProgramCounter, vm_.bias + handlers().interpreter_body());
    return walk.step_native() == Step::stepped;
  }

  bool leave_jit_handler(Walk& walk) {
    walk.push(jit_code_);
    const Address sp = walk.sp();
    const auto word_at = [&](uint32_t offset) { return walk.memory().word(sp + offset).value_or(0); };
    for (const JitFrame& frame : kJitFrames) {
      const bool applies =
          frame.first_version <= vm_.layout().version && vm_.layout().version <= frame.last_version;
      if (!applies || !handlers().in_interpreter(word_at(frame.size) - vm_.bias)) continue;
      if (frame.saved_frame_pointer) walk.registers().set(kFramePointer, word_at(*frame.saved_frame_pointer));
      walk.return_to(word_at(frame.size), sp + frame.size + sizeof(Address));
      return true;
    }
    return false;
  }

  bool is_call_of_interpreter(Address return_address) {
    if (return_address == interpreter_call_) return true;
    const Bytes call = image_->elf->bytes_at(ElfAddress{return_address - vm_.bias - kLongestIndirectCall});
    if (ends_with_indirect_call(slice(call, 0, kLongestIndirectCall))) interpreter_call_ = return_address;
    return return_address == interpreter_call_;
  }

  RuntimeHost& host_;
  const std::shared_ptr<Image> image_;
  const std::shared_ptr<Shared> shared_;
  Vm vm_;
  LateReader late_{host_.target().memory, vm_};
  FunctionFinder finder_{host_, vm_, shared_->functions, late_};
  CallStack stack_{vm_, shared_->functions, finder_, late_};
  StackMerger merger_{vm_, *image_};
  Requests requests_;
  std::optional<MemoryMeter> meter_;
  const Site jit_code_{named_frame("[JIT code]", FrameKind::jit, RuntimeKind::php)};
  kit::Looks looks_{host_.now(), kSecond, 50 * kMillisecond};
  kit::Calm calm_{host_.target()};
  uint64_t samples_ = 0;  // Of time, with PHP frames.
  bool has_met_script_ = false;
  bool program_named_ = false;
  bool noted_jit_ = false;
  Address interpreter_call_ = 0;

  // Of the sample at hand.
  std::optional<Globals> globals_;
  std::optional<Address> current_;
  Address callee_code_ = 0;  // Of the frame before the one at hand.
  InterpreterState state_;
  bool is_misread_ = false;
  bool found_interpreter_ = false;
  size_t frames_to_jit_code_ = 0;
};

}  // namespace

std::unique_ptr<RuntimeProcess> make_process(RuntimeHost& host, const Mapping& mapping,
                                             std::shared_ptr<Shared> shared) {
  return std::make_unique<PhpProcess>(host, mapping, std::move(shared));
}

}  // namespace hotline::php
