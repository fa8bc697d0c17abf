#include "runtimes/php/frame_recipe.h"

#include "runtimes/php/memory/heap_view.h"
#include "runtimes/php/opcodes/opcodes.h"
#include "runtimes/php/request.h"
#include "runtimes/php/x86_64.h"

// A sample copies the engine's globals and every frame. For a function that may be gone when the sample is
// read, it also copies what names it:
//
//   frame ─▶ function ─▶ its name, its class's name, its file's name
//     └─▶ the opline that the frame is at
//
// Each of those is a read while the target stands still, so the rest of this file is about leaving them out.

namespace hotline::php {
namespace {

using Value = Recipe::Value;
using Variable = Recipe::Variable;
using enum Recipe::Test;

constexpr kit::FieldOf<Address> kCaller = offsetof(CallFrame, caller);
constexpr kit::FieldOf<Address> kFunction = offsetof(CallFrame, function);

class FrameRecipe {
 public:
  FrameRecipe(const Vm& vm, Lasting lasting) : vm_(vm), layout_(vm.layout()), lasting_(lasting) {}

  Recipe write(const std::optional<Allocator>& allocator) {
    constexpr uint32_t kFiberStackBytes = 16 << 10;
    recipe_.limit_foreign_stack(kFiberStackBytes);
    vm_.globals.find_in(recipe_, [&](Value executor, Value sapi) {
      if (allocator) HeapView::copy(recipe_, layout_.vm_stack.load(recipe_, executor), *allocator);
      if (vm_.sapi != Vm::Sapi::command_line) copy_request(recipe_, vm_, sapi);
      copy_executor(executor);
    });
    return recipe_;
  }

 private:
  void copy_executor(Value globals) {
    recipe_.copy(globals, layout_.vm_stack_top, layout_.in_request.end() - layout_.vm_stack_top);
    const Variable innermost = layout_.current_frame.load(recipe_, globals);
    recipe_.when(innermost, different, 0, [&] {
      copy_vm_stack(globals);
      if (lasting_ == Lasting::opcache)
        recipe_.copy(vm_.opcache->restart_counters, 0, sizeof(Opcache::Counters));
      if (vm_.binary.is_hybrid) {
        start_at_running_frame(innermost);
      } else if (lasting_ == Lasting::nothing) {
        copy_latest_oplines(recipe_.load(innermost, offsetof(CallFrame, opline)));
      }
      copy_frames(innermost);
    });
  }

  // One block holds most frames, and saves a read for each.
  void copy_vm_stack(Value globals) {
    constexpr int32_t kVmStackBytes = 32 << 10;
    const Value top = layout_.vm_stack_top.load(recipe_, globals);
    const Value page = layout_.vm_stack.load(recipe_, globals);
    const Variable start = recipe_.add(top, -kVmStackBytes);
    recipe_.when(start, below, page, [&] { recipe_.assign(start, page); });
    recipe_.copy_block(start, top, kVmStackBytes);
  }

  // While a function frees its variables, the engine has moved on, and the register alone points to its
  // frame.
  void start_at_running_frame(Variable innermost) {
    const Value running = recipe_.from_register(kFrameRegister);
    recipe_.when(running, different, innermost, [&] {
      recipe_.when(kCaller.load(recipe_, running), equal, innermost,
                   [&] { recipe_.assign(innermost, running); });
    });
    if (lasting_ != Lasting::nothing) return;
    recipe_.when(running, equal, innermost,
                 [&] { copy_latest_oplines(recipe_.from_register(kOplineRegister)); });
  }

  void copy_latest_oplines(Value opline) {
    constexpr int64_t kBehind = kOplinesBehind * sizeof(Opline);
    recipe_.copy(opline, -kBehind, kBehind + sizeof(Opline));
  }

  void copy_frames(Value innermost) {
    if (lasting_ == Lasting::named_functions) may_skip_ = recipe_.variable(0);
    recipe_.follow(innermost, kCaller, kMaxRecipeFrames, [&](Variable frame) {
      if (lasting_ == Lasting::named_functions) return copy_unless_plain_call(frame);
      if (lasting_ == Lasting::opcache) {
        const Range memory = vm_.opcache->memory;
        recipe_.skip_nodes(frame, kCaller,
                           {.field_offset = kFunction, .low = memory.start, .count = memory.size});
      }
      recipe_.copy(frame, 0, sizeof(CallFrame));
      copy_what_runs_in(frame);
    });
  }

  // A frame without these flags is a call from PHP to a named function, which lasts. But a built-in function
  // has no flags either, and needs its name copied. One can only be innermost, or have called a frame with
  // flags, or have resumed a generator or a fiber. So `may_skip_` is 0 after those, and 1 after a plain call.
  void copy_unless_plain_call(Variable frame) {
    constexpr uint64_t kFlags = CallFrame::kRunsFile | CallFrame::kCalledFromC | CallFrame::kRunsClosure;
    recipe_.skip_nodes(frame, kCaller,
                       {.field_offset = offsetof(CallFrame, call_info), .mask = kFlags, .count = *may_skip_});
    recipe_.copy(frame, 0, sizeof(CallFrame));
    const Value flags = recipe_.load(frame, offsetof(CallFrame, call_info), 4, kFlags);
    recipe_.when(flags, different, 0, [&] { look_at_next_frame(); });
    recipe_.when(*may_skip_, equal, 0, [&] {
      recipe_.when(flags, equal, 0, [&] { recipe_.assign(*may_skip_, 1); });
      copy_what_runs_in(frame);
    });
  }

  void look_at_next_frame() {
    if (may_skip_) recipe_.assign(*may_skip_, 0);
  }

  void copy_what_runs_in(Value frame) {
    const Value function = kFunction.load(recipe_, frame);
    recipe_.when(
        function, equal, 0, [&] { copy_delegators(frame); }, [&] { copy_function(frame, function); });
  }

  // A frame with no function stands for the generators that wait in `yield from`, and lies in the outermost.
  void copy_delegators(Value placeholder) {
    constexpr uint32_t kMaxDelegators = 500;
    look_at_next_frame();
    const Value outermost = recipe_.add(placeholder, -int64_t{layout_.generator_placeholder});
    recipe_.when(recipe_.load(placeholder, offsetof(CallFrame, object)), equal, outermost, [&] {
      recipe_.follow(outermost, layout_.generator_delegate, kMaxDelegators, [&](Value generator) {
        recipe_.copy(generator, layout_.generator_frame,
                     layout_.generator_delegate.end() - layout_.generator_frame);
        const Value frame = layout_.generator_frame.load(recipe_, generator);
        recipe_.copy(frame, 0, sizeof(CallFrame));
        copy_function(frame, kFunction.load(recipe_, frame));
      });
    });
  }

  // Loads are cheap from the latest copy, so those from the frame come before the function is copied.
  void copy_function(Value frame, Value function) {
    unless_in_opcache(function, [&] {
      const Value opline = recipe_.load(frame, offsetof(CallFrame, opline));
      if (lasting_ != Lasting::named_functions) {
        recipe_.copy(function, 0, layout_.function_size());
        return copy_names(function, opline);
      }
      const Variable needs_names =
          recipe_.load(frame, offsetof(CallFrame, call_info), 4, CallFrame::kRunsClosure);
      recipe_.copy(function, 0, layout_.function_size());
      recipe_.when(name_of(function), equal, 0, [&] { recipe_.assign(needs_names, 1); });
      recipe_.when(type_of(function), equal, uint8_t{FunctionStart::builtin}, [&] {
        recipe_.assign(needs_names, 1);
        look_at_next_frame();
      });
      recipe_.when(needs_names, different, 0, [&] { copy_names(function, opline); });
    });
  }

  Value name_of(Value function) { return recipe_.load(function, offsetof(FunctionStart, name)); }
  Value type_of(Value function) { return recipe_.load(function, offsetof(FunctionStart, type), 1); }

  // A closure is made anew each time, but its names and oplines may be opcache's.
  void copy_names(Value function, Value opline) {
    const Value type = type_of(function);
    const Value name = name_of(function);
    const Value scope = recipe_.load(function, offsetof(FunctionStart, scope));
    const Value file = layout_.file.load(recipe_, function);
    const Value oplines = layout_.oplines.load(recipe_, function);
    unless_in_opcache(scope, [&] {
      recipe_.copy(scope, kClassName, sizeof(Address));
      copy_string(kClassName.load(recipe_, scope));
    });
    unless_in_opcache(name, [&] { copy_string(name); });
    recipe_.when(uint8_t{FunctionStart::builtin}, below, type, [&] {
      unless_in_opcache(oplines, [&] {
        copy_string(file);
        recipe_.copy(opline, 0, sizeof(Opline));
      });
    });
  }

  void copy_string(Value string) {
    constexpr uint32_t kUsualBytes = 160;
    constexpr uint32_t kLongBytes = 1200;
    recipe_.copy(string, 0, kUsualBytes);
    const Value size = recipe_.load(string, offsetof(StringHeader, size));
    recipe_.when(kUsualBytes - sizeof(StringHeader) - 1, below, size,
                 [&] { recipe_.copy(string, 0, kLongBytes); });
  }

  // Besides being wasted, a copy from there fails unless this worker has touched the page.
  void unless_in_opcache(Value address, const Recipe::Body& then) {
    if (lasting_ != Lasting::opcache) return then();
    const Range memory = vm_.opcache->memory;
    recipe_.when(memory.size, below, recipe_.add(address, -memory.start), then);
  }

  const Vm& vm_;
  const Layout& layout_;
  const Lasting lasting_;
  Recipe recipe_;
  std::optional<Variable> may_skip_;
};

}  // namespace

Recipe make_recipe(const Vm& vm, Lasting lasting, const std::optional<Allocator>& allocator) {
  return FrameRecipe(vm, lasting).write(allocator);
}

}  // namespace hotline::php
