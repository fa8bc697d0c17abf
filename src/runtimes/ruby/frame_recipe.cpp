#include "runtimes/ruby/frame_recipe.h"

namespace hotline::ruby {
namespace {

using Test = Recipe::Test;

constexpr uint32_t kMostFrames = 1500;
constexpr uint32_t kFramesAtOnce = 4;
constexpr uint32_t kMostValueBytes = 96 << 10;
constexpr uint32_t kMostBytesAboveFrames = 16 << 10;
constexpr uint32_t kFiberBytes = 16 << 10;
constexpr uint32_t kMostFiberBytes = 48 << 10;
constexpr uint32_t kLargestFiberStack = 1 << 20;

// Up to the innermost environment, or its caller's, since the innermost frame may be half made. JIT code does
// not keep `sp`, which serves only if that environment is on the heap.
void copy_values(Recipe& recipe, Recipe::Value stack, Recipe::Value stack_size, Recipe::Value frame,
                 uint32_t frame_size) {
  const auto top = recipe.variable(stack);
  for (const uint32_t offset : {0U, frame_size}) {
    const auto end =
        recipe.add(recipe.load(frame, offset + offsetof(ControlFrame, environment)), sizeof(Value));
    recipe.when(stack_size, Test::below, recipe.add(end, stack, -1),
                [&] { recipe.assign(end, recipe.load(frame, offset + offsetof(ControlFrame, sp))); });
    recipe.when(recipe.add(end, stack, -1), Test::below, stack_size,
                [&] { recipe.when(top, Test::below, end, [&] { recipe.assign(top, end); }); });
  }
  const auto start = recipe.variable(stack);
  recipe.when(kMostValueBytes, Test::below, recipe.add(top, stack, -1),
              [&] { recipe.assign(start, recipe.add(top, kMostValueBytes, -1)); });
  recipe.copy_block(start, top, kMostValueBytes);
}

// A thread's or a fiber's VM stack lies above its C frames, and is mostly empty. The usual copy of the C
// stack ends before it, so this takes what that lacks. Gives where the copy of the Ruby frames should end.
Recipe::Variable copy_rest_of_c_stack(Recipe& recipe, Recipe::Value stack, Recipe::Value end) {
  const auto thread_end = recipe.thread_value(kStackEnd);
  recipe.when(kMostBytesAboveFrames, Test::below, recipe.add(thread_end, end, -1), [&] {
    recipe.assign(thread_end, end);
    const auto uncopied = recipe.add(recipe.from_register(kStackPointer), kFiberBytes);
    recipe.when(recipe.add(stack, uncopied, -1), Test::below, kLargestFiberStack, [&] {
      // With an overlap, since a read must lie within one piece.
      recipe.copy_block(recipe.add(uncopied, sizeof(Address), -1), stack, kMostFiberBytes);
    });
  });
  return thread_end;
}

}  // namespace

Recipe make_recipe(const Vm& vm) {
  const Layout& layout = vm.layout();
  Recipe recipe;
  recipe.limit_foreign_stack(kFiberBytes);
  const auto context = vm.context.copy_word(recipe);
  recipe.when(context, Test::equal, 0, [&] {
    const auto slot = recipe.thread_value(kContextSlot);
    recipe.copy(slot, 0, sizeof(Address));
    recipe.assign(context, recipe.load(slot, 0));
  });
  recipe.when(context, Test::different, 0, [&] {
    recipe.copy(context, 0, sizeof(Context));
    const auto stack = recipe.load(context, offsetof(Context, stack));
    const auto stack_size =
        recipe.add(0, recipe.load(context, offsetof(Context, stack_words)), sizeof(Value));
    const auto frame = recipe.load(context, offsetof(Context, frame));
    const auto end = recipe.add(stack, stack_size);
    recipe.copy(recipe.load(context, offsetof(Context, thread)), 0, layout.thread.name.end());
    vm.heap.copy(recipe);
    if (vm.zjit_entry != 0) recipe.copy(vm.zjit_entry, 0, sizeof(Address));
    // Its loads then need no read of their own.
    recipe.copy(frame, 0, layout.frame_size + sizeof(ControlFrame));
    copy_values(recipe, stack, stack_size, frame, layout.frame_size);
    recipe.copy_block(frame, copy_rest_of_c_stack(recipe, stack, end), kMostFrames * layout.frame_size);

    // The loop's own steps would be most of the cost, so it takes several frames at a time while it can.
    const auto copy_environments = [&](uint32_t at_once, uint32_t most_times) {
      const auto last_start = recipe.add(end, at_once - 1, -static_cast<int32_t>(layout.frame_size));
      recipe.repeat_while(frame, Test::below, last_start, most_times, [&] {
        for (uint32_t each = 0; each < at_once; ++each) {
          const auto environment =
              recipe.load(frame, each * layout.frame_size + offsetof(ControlFrame, environment));
          recipe.when(stack_size, Test::below, recipe.add(environment, stack, -1),
                      [&] { recipe.copy(environment, Environment::kStart, sizeof(Environment)); });
        }
        recipe.assign(frame, recipe.add(frame, at_once * layout.frame_size));
      });
    };
    copy_environments(kFramesAtOnce, kMostFrames / kFramesAtOnce);
    copy_environments(1, kFramesAtOnce - 1);
  });
  return recipe;
}

}  // namespace hotline::ruby
