#include "runtimes/beam/stack/sample_recipe.h"

namespace hotline::beam {
namespace {

using Value = Recipe::Value;
using Variable = Recipe::Variable;
using Test = Recipe::Test;

constexpr uint32_t kInnermostStackBytes = 232 << 10;

// While a match specification runs, only the C stack knows the real process. This takes the first
// saved word that leads to the root of an Erlang stack; the walk checks it against the unwound register.
void find_real_process(Recipe& recipe, const Vm& vm, Variable process, Value stand_in, Value c_stack_top) {
  constexpr uint32_t kWords = 128;
  const Variable cursor = recipe.add(c_stack_top, -8);
  recipe.repeat_while(process, Test::equal, stand_in, kWords, [&] {
    recipe.assign(cursor, recipe.add(cursor, -8));
    const Value candidate = recipe.load(cursor, 0);
    const Value outermost = recipe.load(recipe.load(candidate, vm.process.stack_end), -8);
    recipe.when(outermost, Test::equal, vm.normal_exit, [&] { recipe.assign(process, candidate); });
  });
}

// After a light call into C the process's own stack pointer is stale. The true one is in kFrameRegister, or
// among the first registers that C saved: start at the lowest of these that it could be.
void lower_to_saved_stack_pointer(Recipe& recipe, Variable start, Value heap_top, Value c_stack_top) {
  constexpr int kWords = 10;
  constexpr int64_t kMaxGrowth = 128 << 10;  // Of a stack, in the 4,000 calls of a time slice.
  constexpr int64_t kMargin = 1 << 10;       // In case it was saved further down.
  const Variable floor = recipe.add(start, -kMaxGrowth);
  recipe.when(floor, Test::below, heap_top, [&] { recipe.assign(floor, heap_top); });
  const auto consider = [&](Value candidate) {
    recipe.when(floor, Test::below, candidate, [&] {
      recipe.when(candidate, Test::below, start, [&] { recipe.assign(start, candidate); });
    });
  };
  recipe.assign(start, recipe.add(start, -kMargin));
  recipe.copy(c_stack_top, -8 - 8 * kWords, 8 + 8 * kWords);  // One read instead of many.
  consider(recipe.from_register(kFrameRegister));
  for (int word = 0; word < kWords; ++word) consider(recipe.load(c_stack_top, -16 - 8 * word));
}

void copy_stack(Recipe& recipe, Value start, Value end) {
  recipe.copy_block(start, end, kInnermostStackBytes);
  recipe.when(recipe.add(start, kInnermostStackBytes), Test::below, end, [&] {
    recipe.copy_block(recipe.add(end, -int64_t{kOutermostStackBytes}), end, kOutermostStackBytes);
  });
}

// Its pairs, and those of their values that are tuples.
void copy_dictionary(Recipe& recipe, Value dictionary) {
  constexpr uint32_t kMaxBuckets = 32;
  constexpr uint32_t kMaxChain = 4;
  const Variable bucket = recipe.add(dictionary, sizeof(Dictionary));
  const Value end =
      recipe.add(bucket, recipe.load(dictionary, offsetof(Dictionary, used_buckets), 4), sizeof(Term));
  recipe.copy_block(dictionary, end, sizeof(Dictionary) + kMaxBuckets * sizeof(Term));
  recipe.repeat_while(bucket, Test::below, end, kMaxBuckets, [&] {
    const Variable rest = recipe.load(bucket, 0);
    recipe.repeat_while(rest, Test::different, kNil, kMaxChain, [&] {
      const Variable pair = recipe.variable(rest);
      recipe.assign(rest, kNil);
      recipe.when(recipe.bits(pair, 3), Test::equal, kListTag, [&] {
        recipe.copy(pair, -kListTag, sizeof(ListCell));
        recipe.assign(rest, recipe.load(pair, offsetof(ListCell, tail) - kListTag));
        recipe.assign(pair, recipe.load(pair, -kListTag));
      });
      recipe.copy(pair, -kBoxedTag, 3 * sizeof(Term));
      const Value value = recipe.load(pair, 2 * sizeof(Term) - kBoxedTag);
      recipe.when(recipe.bits(value, 3), Test::equal, kBoxedTag,
                  [&] { recipe.copy(value, -kBoxedTag, 4 * sizeof(Term)); });
    });
    recipe.assign(bucket, recipe.add(bucket, sizeof(Term)));
  });
}

void copy_process(Recipe& recipe, const Vm& vm, Value process, Value c_stack_top, const ProcessCopy& copy) {
  const ProcessLayout& layout = vm.process;
  recipe.copy(process, 0, copy.size);
  const Value registration = recipe.load(process, layout.registration);
  const Value function = recipe.load(process, layout.current_function());
  const Value heap_top = recipe.load(process, layout.heap_top());
  const Value heap_start = recipe.load(process, layout.heap_start());
  const Variable start = recipe.load(process, layout.stack_top);
  const Variable end = recipe.load(process, layout.stack_end);
  if (copy.with_dictionary) {
    recipe.when(registration, Test::equal, 0,
                [&] { copy_dictionary(recipe, layout.dictionary().load(recipe, process)); });
  }
  recipe.copy(registration, 0, sizeof(Registration));

  const Value sp = recipe.from_register(kStackRegister);
  recipe.when(heap_start, Test::below, sp,
              [&] { recipe.when(sp, Test::below, end, [&] { recipe.assign(start, sp); }); });
  recipe.when(start, Test::different, sp, [&] {
    if (!vm.has_frame_pointers) lower_to_saved_stack_pointer(recipe, start, heap_top, c_stack_top);
    recipe.copy(function, 0, sizeof(Mfa));
    // A collection that has just moved the stack is yet to set its new end.
    recipe.when(end, Test::below, start,
                [&] { recipe.assign(end, recipe.add(start, kInnermostStackBytes)); });
  });
  copy_stack(recipe, start, end);
}

}  // namespace

Recipe sample_recipe(const Vm& vm, const ProcessCopy& copy) {
  Recipe recipe;
  recipe.limit_foreign_stack(0);  // We know where an Erlang stack ends, and the back ends do not.
  recipe.copy(vm.purger_reductions, 0, 8);

  const Value scheduler = recipe.thread_value(0);
  recipe.copy(scheduler, 0, sizeof(SchedulerRecord));
  const Variable process = recipe.load(scheduler, offsetof(SchedulerRecord, process));
  const Value stand_in = recipe.load(scheduler, offsetof(SchedulerRecord, match_process));
  const Value c_stack_top = recipe.load(scheduler, offsetof(SchedulerRecord, c_stack_top));
  recipe.when(process, Test::equal, 0, [&] {
    recipe.copy(recipe.load(scheduler, offsetof(SchedulerRecord, sleep_record)), 0, sizeof(SleepRecord));
  });
  recipe.when(process, Test::different, 0, [&] {
    find_real_process(recipe, vm, process, stand_in, c_stack_top);
    copy_process(recipe, vm, process, c_stack_top, copy);
    if (copy.more) copy.more(recipe, scheduler, process);
  });
  return recipe;
}

std::optional<Recipe::ThreadValues> thread_values(const Vm& vm, Address address, const Memory& memory) {
  const auto record = memory.read<SchedulerRecord>(address);
  if (!record || record->c_stack_top == 0) return std::nullopt;
  Recipe::ThreadValues values{address};
  if (record->kind == SchedulerKind::normal) {
    // That leaves out 16 KB of Erlang registers, with their untouched pages.
    values[RECIPE_STACK_TOP_VALUE] = record->c_stack_top + vm.light_bif.export_above_c_stack + 8;
  }
  return values;
}

}  // namespace hotline::beam
