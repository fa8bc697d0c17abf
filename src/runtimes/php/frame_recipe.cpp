#include "runtimes/php/frame_recipe.h"

#include "runtimes/php/opcodes/opcodes.h"
#include "runtimes/php/request.h"
#include "runtimes/php/x86_64.h"

namespace hotline::php {
namespace {

using Value = Recipe::Value;
using Test = Recipe::Test;
using Steps = std::function<void()>;

constexpr uint32_t kVmStackBytes = 32 << 10;
constexpr uint32_t kMaxDelegators = 500;
constexpr uint32_t kUsualStringBytes = 160;
constexpr uint32_t kLongStringBytes = 1200;
constexpr uint32_t kFiberStackBytes = 16 << 10;

class FrameRecipe {
 public:
  FrameRecipe(const Vm& vm, Detail detail)
      : vm_(vm),
        layout_(vm.layout()),
        trusts_named_functions_(detail == Detail::fleeting_frames && vm.sapi == Vm::Sapi::command_line),
        trusts_opcache_(detail == Detail::fleeting_frames && vm.serves_from_opcache()) {}

  Recipe write() {
    recipe_.limit_foreign_stack(kFiberStackBytes);
    if (vm_.sapi != Vm::Sapi::command_line) copy_request(recipe_, vm_);
    const Value globals = recipe_.constant(vm_.executor_global(0));
    recipe_.copy(globals, layout_.vm_stack_top, layout_.in_request + 1 - layout_.vm_stack_top);
    const Value current = recipe_.load(globals, layout_.current_frame);
    recipe_.when(current, Test::different, Recipe::kZero, [&] {
      copy_vm_stack(globals);
      copy_frames(current);
    });
    return recipe_;
  }

 private:
  // One block holds most frames, and saves a read for each.
  void copy_vm_stack(Value globals) {
    const Value top = recipe_.load(globals, layout_.vm_stack_top);
    const Value page = recipe_.load(globals, layout_.vm_stack);
    const Value start = recipe_.add(top, -int64_t{kVmStackBytes});
    recipe_.when(start, Test::below, page, [&] { recipe_.assign(start, page); });
    recipe_.copy_block(start, top, kVmStackBytes);
  }

  void copy_frames(Value first) {
    builtin_type_ = recipe_.constant(FunctionStart::builtin);
    usual_size_ = recipe_.constant(kUsualStringBytes - sizeof(StringHeader) - 1);
    if (trusts_opcache_) {
      recipe_.copy(recipe_.constant(vm_.opcache->generation), 0, sizeof(Opcache::Generation));
      opcache_size_ = recipe_.constant(vm_.opcache->memory.size);
    }
    // While a function frees its variables, the register alone still points to its frame.
    const Value running = recipe_.from_register(kFrameRegister);
    recipe_.when(running, Test::different, first, [&] {
      recipe_.when(recipe_.load(running, offsetof(CallFrame, caller)), Test::equal, first,
                   [&] { recipe_.assign(first, running); });
    });
    if (trusts_named_functions_) return follow_skipping_plain_calls(first);
    if (!trusts_opcache_) {
      recipe_.when(running, Test::equal, first, [&] { copy_running_oplines(); });
    }
    follow_all(first);
  }

  // `each` would do nothing for a plain frame.
  void follow(Value first, const std::optional<Recipe::PlainNodes>& plain,
              const std::function<void(Value)>& each) {
    recipe_.follow(first, offsetof(CallFrame, caller), kMaxRecipeFrames, [&](Value frame) {
      if (plain) recipe_.skip_nodes(frame, offsetof(CallFrame, caller), *plain);
      recipe_.copy(frame, 0, sizeof(CallFrame));
      each(frame);
    });
  }

  void follow_all(Value first) {
    std::optional<Recipe::PlainNodes> in_opcache;
    if (trusts_opcache_) {
      in_opcache = {.field_offset = offsetof(CallFrame, function),
                    .low = recipe_.constant(vm_.opcache->memory.start),
                    .count = opcache_size_};
    }
    follow(first, in_opcache, [&](Value frame) {
      const Value function = recipe_.load(frame, offsetof(CallFrame, function));
      unless_in_opcache(function, [&] { copy_function_or_delegators(frame, function); });
    });
  }

  // A frame without these flags is a call from PHP to a named function. That is a built-in one only if it is
  // innermost, or has called something from C, so only such frames need a look at their function.
  void follow_skipping_plain_calls(Value first) {
    constexpr uint64_t kFlags = CallFrame::kRunsFile | CallFrame::kCalledFromC | CallFrame::kRunsClosure;
    const Value other_bits = recipe_.constant(~kFlags);
    no_flags_match_ = recipe_.constant(UINT64_MAX);
    flags_to_skip_ = recipe_.add(no_flags_match_, 0);
    const Recipe::PlainNodes plain{offsetof(CallFrame, call_info), kFlags, flags_to_skip_,
                                   recipe_.constant(1)};
    follow(first, plain, [&](Value frame) {
      const Value flags = recipe_.load(frame, offsetof(CallFrame, call_info), 4, other_bits);
      recipe_.when(flags, Test::different, flags_to_skip_, [&] {
        recipe_.assign(flags_to_skip_, no_flags_match_);
        recipe_.when(flags, Test::equal, Recipe::kZero,
                     [&] { recipe_.assign(flags_to_skip_, Recipe::kZero); });
        copy_function_or_delegators(frame, recipe_.load(frame, offsetof(CallFrame, function)));
      });
    });
  }

  // A frame with no function stands for the generators that wait in `yield from`, and lies in the outermost.
  void copy_function_or_delegators(Value frame, Value function) {
    recipe_.when(function, Test::different, Recipe::kZero, [&] { copy_function(frame, function); });
    recipe_.when(function, Test::equal, Recipe::kZero, [&] {
      look_at_next_frame();
      const Value outermost = recipe_.add(frame, -int64_t{layout_.generator_placeholder});
      recipe_.when(recipe_.load(frame, offsetof(CallFrame, object)), Test::equal, outermost, [&] {
        recipe_.follow(outermost, layout_.generator_delegate, kMaxDelegators, [&](Value generator) {
          recipe_.copy(generator, layout_.generator_frame,
                       layout_.generator_delegate + 8 - layout_.generator_frame);
          const Value waiting = recipe_.load(generator, layout_.generator_frame);
          recipe_.copy(waiting, 0, sizeof(CallFrame));
          const Value its_function = recipe_.load(waiting, offsetof(CallFrame, function));
          unless_in_opcache(its_function, [&] { copy_function(waiting, its_function); });
        });
      });
    });
  }

  // The frames that link a generator or a fiber to the built-in function that resumed it have no flags.
  void look_at_next_frame() {
    if (trusts_named_functions_) recipe_.assign(flags_to_skip_, no_flags_match_);
  }

  void copy_function(Value frame, Value function) {
    const Value opline = recipe_.load(frame, offsetof(CallFrame, opline));
    const Value runs_closure = trusts_named_functions_
                                   ? recipe_.load(frame, offsetof(CallFrame, call_info), 4,
                                                  recipe_.constant(~uint64_t{CallFrame::kRunsClosure}))
                                   : Recipe::kZero;
    recipe_.copy(function, 0, layout_.function_size());
    const Value type = recipe_.load(function, offsetof(FunctionStart, type), 1);
    const Value name = recipe_.load(function, offsetof(FunctionStart, name));
    unless_named_function(runs_closure, type, name, [&] {
      const Value scope = recipe_.load(function, offsetof(FunctionStart, scope));
      const Value file = recipe_.load(function, layout_.file);
      const Value oplines = recipe_.load(function, layout_.oplines);
      unless_in_opcache(scope, [&] {
        recipe_.copy(scope, kClassNameOffset, 8);
        copy_string(recipe_.load(scope, kClassNameOffset));
      });
      unless_in_opcache(name, [&] { copy_string(name); });
      recipe_.when(builtin_type_, Test::below, type, [&] {
        unless_in_opcache(oplines, [&] {
          copy_string(file);
          recipe_.copy(opline, 0, sizeof(Opline));
        });
      });
    });
  }

  void unless_named_function(Value runs_closure, Value type, Value name, const Steps& then) {
    if (!trusts_named_functions_) return then();
    const Value lasting = recipe_.add(name, 0);
    const auto fleeting = [&] { recipe_.assign(lasting, Recipe::kZero); };
    recipe_.when(runs_closure, Test::different, Recipe::kZero, fleeting);
    recipe_.when(type, Test::equal, builtin_type_, [&] {
      fleeting();
      look_at_next_frame();
    });
    recipe_.when(lasting, Test::equal, Recipe::kZero, then);
  }

  void copy_running_oplines() {
    const int64_t behind = kOplinesBehind * sizeof(Opline);
    recipe_.copy(recipe_.from_register(kOplineRegister), -behind, behind + sizeof(Opline));
  }

  void copy_string(Value string) {
    recipe_.copy(string, 0, kUsualStringBytes);
    recipe_.when(usual_size_, Test::below, recipe_.load(string, offsetof(StringHeader, size)),
                 [&] { recipe_.copy(string, 0, kLongStringBytes); });
  }

  // Besides being wasted, a copy from there fails unless this worker has touched the page.
  void unless_in_opcache(Value address, const Steps& then) {
    if (!trusts_opcache_) return then();
    recipe_.when(opcache_size_, Test::below, recipe_.add(address, -vm_.opcache->memory.start), then);
  }

  const Vm& vm_;
  const Layout& layout_;
  const bool trusts_named_functions_;
  const bool trusts_opcache_;
  Recipe recipe_;
  Value builtin_type_{};
  Value usual_size_{};
  Value opcache_size_{};
  Value no_flags_match_{};
  Value flags_to_skip_{};
};

}  // namespace

Recipe make_recipe(const Vm& vm, Detail detail) { return FrameRecipe(vm, detail).write(); }

}  // namespace hotline::php
