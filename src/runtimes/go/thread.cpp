#include "runtimes/go/thread.h"

#include <algorithm>

#include "runtimes/go/labels.h"

namespace hotline::go {
namespace {

using Test = Recipe::Test;

constexpr uint32_t kMostGoroutineBytes = RECIPE_MAX_BYTES - (8 << 10);
constexpr uint32_t kMostCBytes = 64 << 10;
// Without a C library, Go uses no more of a thread's stack. With one, the back end copies that.
constexpr uint32_t kLargestMadeStack = 64 << 10;
constexpr uint32_t kMostSignalBytes = 32 << 10;  // The size of Go's stack for handlers.
constexpr uint32_t kLargestThreadStack = 1 << 30;

struct CopiedG {
  Recipe::Variable low, high, size, saved_sp;
};

class RecipeWriter {
 public:
  explicit RecipeWriter(const Layout& layout) : layout_(layout), sp_(recipe_.from_register(kStackPointer)) {}

  Recipe write(const kit::ThreadLocal& storage) && {
    recipe_.limit_foreign_stack(0);
    const auto running = storage.copy_word(recipe_);
    recipe_.copy(running, layout_.m, sizeof(Address));
    const auto m = layout_.m.load(recipe_, running);
    recipe_.when(
        m, Test::equal, 0, [&] { copy_unknown_stack(); }, [&] { copy_thread(m); });
    return recipe_;
  }

 private:
  void copy_fields(Recipe::Value object, std::initializer_list<uint32_t> offsets) {
    recipe_.copy(object, std::min(offsets), std::max(offsets) + sizeof(Address) - std::min(offsets));
  }

  CopiedG copy_g(Recipe::Value g) {
    copy_fields(g, {layout_.stack_low, layout_.stack_high, layout_.saved_sp, layout_.saved_pc,
                    layout_.syscall_sp, layout_.syscall_pc});
    const auto low = layout_.stack_low.load(recipe_, g);
    const auto high = layout_.stack_high.load(recipe_, g);
    return {low, high, recipe_.add(high, low, -1), layout_.saved_sp.load(recipe_, g)};
  }

  void when_on(const CopiedG& g, Recipe::Value sp, const Recipe::Body& then,
               const Recipe::Body& otherwise = nullptr) {
    recipe_.when(recipe_.add(sp, g.low, -1), Test::below, g.size, then, otherwise);
  }

  // The part nearest its root, for a stack that a signal has interrupted anywhere.
  void copy_outer_part(const CopiedG& g, uint32_t most) {
    recipe_.when(
        g.size, Test::below, most, [&] { recipe_.copy_block(g.low, g.high, most); },
        [&] { recipe_.copy_block(recipe_.add(g.high, most, -1), g.high, most); });
  }

  // Unless it is the thread's own, which lies beneath the thread pointer.
  void copy_unknown_stack() {
    recipe_.when(kLargestThreadStack, Test::below, recipe_.add(recipe_.thread_pointer(), sp_, -1),
                 [&] { recipe_.copy_block(sp_, recipe_.add(sp_, kMostCBytes), kMostCBytes); });
  }

  void copy_thread(Recipe::Value m) {
    copy_fields(m, {layout_.own_g, layout_.signal_g, layout_.current_g, layout_.c_calls});
    const auto own_g = layout_.own_g.load(recipe_, m);
    const auto signal_g = layout_.signal_g.load(recipe_, m);
    const auto c_calls = layout_.c_calls.load(recipe_, m);
    const auto g = layout_.current_g.load(recipe_, m);
    const CopiedG goroutine = copy_g(g);
    const auto syscall_sp = layout_.syscall_sp.load(recipe_, g);
    copy_fields(g, {layout_.start_pc, layout_.labels});
    const auto start_pc = layout_.start_pc.load(recipe_, g);
    const auto labels = layout_.labels.load(recipe_, g);
    recipe_.when(labels, Test::different, 0, [&] { copy_labels(recipe_, layout_, labels); });

    // C has called Go. A thread that C made has a goroutine that no function started.
    const auto copy_c_callers = [&] {
      recipe_.when(
          start_pc, Test::equal, 0, [&] { copy_c_stack(own_g, true); },
          [&] { recipe_.when(c_calls, Test::different, 0, [&] { copy_c_stack(own_g, false); }); });
    };
    when_on(
        goroutine, sp_,
        [&] {
          copy_c_callers();
          recipe_.copy_block(sp_, goroutine.high, kMostGoroutineBytes);
        },
        [&] {
          copy_fields(m, {layout_.vdso_sp, layout_.vdso_pc});
          const auto vdso_frame = recipe_.add(layout_.vdso_sp.load(recipe_, m), 2 * sizeof(Address), -1);
          const CopiedG own = copy_g(own_g);
          const CopiedG signal = copy_g(signal_g);
          when_on(
              signal, sp_,
              [&] {
                recipe_.copy_block(sp_, signal.high, kMostSignalBytes);
                copy_outer_part(own, kMostSignalBytes);
                copy_outer_part(goroutine, kMostGoroutineBytes - 2 * kMostSignalBytes);
              },
              [&] {
                copy_own_stack(own);
                const auto left_at = recipe_.variable(goroutine.high);
                for (const auto each : {goroutine.saved_sp, syscall_sp, vdso_frame}) {
                  when_on(goroutine, each, [&] {
                    recipe_.when(each, Test::below, left_at, [&] { recipe_.assign(left_at, each); });
                  });
                }
                recipe_.copy_block(left_at, goroutine.high, kMostGoroutineBytes);
              });
        });
  }

  void copy_own_stack(const CopiedG& own) {
    when_on(
        own, sp_,
        [&] {
          recipe_.when(own.size, Test::below, kLargestMadeStack,
                       [&] { recipe_.copy_block(sp_, own.high, kLargestMadeStack); });
        },
        [&] { copy_unknown_stack(); });
  }

  void copy_c_stack(Recipe::Value own_g, bool c_made_thread) {
    const CopiedG own = copy_g(own_g);
    // Where the C library does not say, Go takes such a thread's stack to end just above the call.
    if (c_made_thread) {
      recipe_.when(own.size, Test::below, kMostCBytes,
                   [&] { recipe_.assign(own.high, recipe_.add(own.saved_sp, kMostCBytes)); });
    }
    recipe_.copy_block(own.saved_sp, own.high, kMostCBytes);
  }

  const Layout& layout_;
  Recipe recipe_;
  Recipe::Variable sp_;
};

}  // namespace

Recipe Thread::recipe(const Layout& layout, const kit::ThreadLocal& running) {
  return RecipeWriter(layout).write(running);
}

Thread Thread::read(const Layout& layout, const kit::ThreadLocal& running, const Snapshot& snapshot,
                    const SnapshotMemory& memory) {
  if (!snapshot.followed_recipe) return {};
  const auto field = [&](Layout::Word word, Address object) {
    return memory.word(object + word).value_or(0);
  };
  const Address m = field(layout.m, running.read(memory, snapshot.thread_pointer).value_or(0));
  if (m == 0) return {};
  const Address own_g = field(layout.own_g, m);
  const bool is_in_c = layout.c_calls.read(memory, m).value_or(0) != 0;
  const Address g = field(layout.current_g, m);
  return {.is_known = true,
          .own_sp = field(layout.saved_sp, own_g),
          .vdso_sp = field(layout.vdso_sp, m),
          .vdso_pc = field(layout.vdso_pc, m),
          .is_in_c = is_in_c,
          .goroutine = g,
          .stack_low = field(layout.stack_low, g),
          .stack_high = field(layout.stack_high, g),
          .saved_sp = field(layout.saved_sp, g),
          .saved_pc = field(layout.saved_pc, g),
          .syscall_sp = field(layout.syscall_sp, g),
          .syscall_pc = field(layout.syscall_pc, g),
          .labels = field(layout.labels, g)};
}

}  // namespace hotline::go
