#include "runtimes/php/php_process.h"

#include "base/text.h"
#include "runtimes/kit/recognition.h"
#include "runtimes/php/frame_recipe.h"
#include "runtimes/php/request.h"
#include "runtimes/php/stack_merger.h"
#include "runtimes/php/x86_64.h"

namespace hotline::php {
namespace {

// A short script may be gone before its samples are read, so its first ones carry all their names.
constexpr uint64_t kDetailedSamples = 100;

class PhpProcess final : public RuntimeProcess {
 public:
  PhpProcess(RuntimeHost& host, const Mapping& mapping, std::shared_ptr<Shared> shared)
      : host_(host), image_(mapping.image), shared_(std::move(shared)), vm_{shared_->binary, mapping.bias} {
    if (handlers().empty()) host_.note(vm_.binary.unknown_handlers_message(image_->path));
    look_at_process();
    host_.set_recipe(make_recipe(vm_, vm_.sapi == Vm::Sapi::command_line ? Lasting::nothing : vm_.lasting()));
  }

  void poll() override { finder_.drop_what_is_stale(); }

  // Opcache's functions outlast both a request and a worker, and a sample has the names of all others.
  bool can_wait() const override { return vm_.lasting() == Lasting::opcache; }

  void begin(Walk& walk) override {
    state_ = {};
    found_interpreter_ = false;
    frames_to_jit_code_ = 0;
    current_ = walk.snapshot().followed_recipe
                   ? vm_.layout().current_frame.read(walk.memory(), vm_.executor_globals())
                   : std::nullopt;
    if (current_.value_or(0) == 0) return;
    check_layout(walk.memory());
    if (++samples_ == 1) look_for_xdebug();
    const bool is_command_line = vm_.sapi == Vm::Sapi::command_line;
    // By the time that a script runs, PHP has surely chosen its SAPI and started opcache.
    if (samples_ == 1 && !vm_.opcache) {
      look_at_process();
      if (vm_.sapi != Vm::Sapi::command_line) host_.set_recipe(make_recipe(vm_, vm_.lasting()));
    } else if (samples_ == kDetailedSamples && is_command_line) {
      host_.set_recipe(make_recipe(vm_, vm_.lasting()));
    }
  }

  Step step(Walk& walk) override {
    const Address code = walk.code_address();
    const bool in_jit_code = jit_range_.contains(code);
    // execute_ex saves its caller's registers without telling the unwind tables, so only the first counts.
    if (!found_interpreter_ && (in_jit_code || handlers().in_interpreter(code - vm_.bias))) {
      found_interpreter_ = true;
      state_ = {.frame = walk.registers().get(kFrameRegister).value_or(0),
                .opline = walk.registers().get(kOplineRegister).value_or(0),
                .code = code - vm_.bias,
                .in_jit_code = in_jit_code,
                .has_callee = !walk.frames().empty()};
    }
    return in_jit_code ? step_jit_code(walk) : Step::not_mine;
  }

  void finish(Walk& walk) override {
    if (frames_to_jit_code_ != 0 && !walk.truncation().empty()) {
      walk.frames().resize(frames_to_jit_code_);
      walk.truncate("JIT code has no unwind tables");
    }
    if (!current_) return merger_.mark_missing_frames(walk);
    if (vm_.sapi != Vm::Sapi::command_line) requests_.name_task(walk, vm_);
    if (*current_ == 0) return;

    stack_.read(walk, *current_, state_);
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

  void look_at_process() {
    const Memory& memory = host_.target().memory;
    const auto name =
        memory.read_c_string(memory.read<Address>(vm_.bias + vm_.binary.sapi_module).value_or(0), 32);
    if (!name) return;
    vm_.sapi = *name == "cli"             ? Vm::Sapi::command_line
               : name->ends_with("-fcgi") ? Vm::Sapi::fastcgi
                                          : Vm::Sapi::other_server;
    vm_.opcache = find_opcache(host_, vm_.layout());
    if (vm_.opcache) jit_range_ = vm_.opcache->jit_code;
    // In the memory model `shm`, opcache has several segments, and only the JIT's is known: it is executable.
    for (const Mapping& mapping : host_.target().mappings.all()) {
      if (mapping.path.starts_with("/SYSV")) jit_range_ = {mapping.start, mapping.end - mapping.start};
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
  void check_layout(const SnapshotMemory& memory) const {
    const auto oplines = vm_.layout().exception_opline.read(memory, vm_.executor_globals());
    if (oplines && std::ranges::all_of(*oplines, [](const Opline& each) {
          return opcode_name(each.opcode) == "ZEND_HANDLE_EXCEPTION";
        })) {
      return;
    }
    kit::refuse(fmt::format("PHP {} at {}", vm_.binary.release, image_->path),
                "is not laid out as that version's headers say");
  }

  // JIT code runs in the frame of the execute_ex that jumped to it, unless it has moved sp. So the step
  // counts only if it leads to a call through zend_execute_ex, and from there to the root.
  Step step_jit_code(Walk& walk) {
    if (!std::exchange(noted_jit_, true)) {
      host_.note(
          "PHP's JIT does not say which line it runs, so that time has its function alone; for lines, "
          "profile "
          "with opcache.jit=off");
    }
    Step step = Step::ended;
    if (handlers().interpreter_body() != 0) {
      walk.registers().set(kProgramCounter, vm_.bias + handlers().interpreter_body());
      step = walk.step_native();
    } else {
      walk.push(jit_code_);
    }
    walk.frames().back().location = walk.frame_for(jit_code_).location;
    walk.frames().back().vm_frame = true;
    if (frames_to_jit_code_ == 0) frames_to_jit_code_ = walk.frames().size();
    const Bytes call = image_->elf->bytes_at(ElfAddress{walk.pc() - vm_.bias - kLongestIndirectCall});
    const bool is_sound =
        step == Step::stepped && is_call_of_interpreter(walk.pc(), slice(call, 0, kLongestIndirectCall));
    return is_sound ? step : walk.truncate("JIT code has no unwind tables");
  }

  bool is_call_of_interpreter(Address return_address, Bytes call) {
    if (return_address != interpreter_call_ && ends_with_indirect_call(call))
      interpreter_call_ = return_address;
    return return_address == interpreter_call_;
  }

  RuntimeHost& host_;
  const std::shared_ptr<Image> image_;
  const std::shared_ptr<Shared> shared_;
  Vm vm_;
  LateReader late_{host_.target().memory, vm_};
  FunctionFinder finder_{host_, vm_, shared_->functions, late_};
  FramelessCalls frameless_{vm_, shared_->functions, late_};
  CallStack stack_{vm_, shared_->functions, finder_, frameless_};
  StackMerger merger_{vm_, *image_};
  Requests requests_;
  const Site jit_code_{named_frame("[JIT code]", FrameKind::jit, RuntimeKind::php)};
  Range jit_range_;
  uint64_t samples_ = 0;  // With PHP frames.
  bool program_named_ = false;
  bool noted_jit_ = false;
  Address interpreter_call_ = 0;

  // Of the sample at hand.
  std::optional<Address> current_;
  InterpreterState state_;
  bool found_interpreter_ = false;
  size_t frames_to_jit_code_ = 0;
};

}  // namespace

std::unique_ptr<RuntimeProcess> make_process(RuntimeHost& host, const Mapping& mapping,
                                             std::shared_ptr<Shared> shared) {
  return std::make_unique<PhpProcess>(host, mapping, std::move(shared));
}

}  // namespace hotline::php
