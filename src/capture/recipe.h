#pragma once

#include <array>
#include <functional>

#include "capture/recipe_program.h"
#include "capture/x86_64.h"

namespace hotline {

inline constexpr uint64_t kDefaultForeignStackBytes = 64 << 10;

// What a runtime needs copied at the instant of a sample, beyond the stack. The calls below only
// write the recipe down; a back end follows it. For a list of 80-byte frames linked at offset 48:
//
//   Recipe recipe;
//   const auto first = recipe.load(recipe.constant(head_address), 0);
//   recipe.follow(first, 48, 500, [&](Recipe::Value frame) { recipe.copy(frame, 0, 80); });
//
// Unreadable memory and null bases load as zero and copy nothing, so several roots can be tried.
class Recipe {
 public:
  struct Value {
    uint8_t slot;
  };
  enum class Test { equal, different, below };
  using ThreadValues = std::array<uint64_t, RECIPE_THREAD_VALUES>;

  // The nodes whose word at `field_offset`, after `mask`, is one of the `count` values from `low` up.
  struct PlainNodes {
    uint8_t field_offset = 0;
    uint64_t mask = UINT64_MAX;
    Value low{};
    Value count{};
  };

  static constexpr Value kZero{0};

  Value constant(uint64_t value);
  Value from_register(Register name);
  Value thread_value(unsigned index);  // Zero until the runtime gives that thread values.
  Value add(Value base, int64_t offset);
  void assign(Value to, Value from);

  // Reads up to 8 bytes for the recipe's own use; the snapshot gets only what is copied.
  Value load(Value base, int64_t offset, uint32_t size = 8, Value ignored_bits = kZero);
  void copy(Value base, int64_t offset, uint32_t size);
  // Copies [start, end), or its first `max_size` bytes, skipping untouched pages. Later loads and
  // copies that lie within the latest block, or within the latest copy, cost next to nothing.
  void copy_block(Value start, Value end, uint32_t max_size);

  // Runs `each` on the nodes of a list, until a null link or `max_nodes`.
  void follow(Value first, int64_t link_offset, uint32_t max_nodes, const std::function<void(Value)>& each);
  // Within follow(), a short cut: moves `node` past some plain nodes that lie in the latest block, at a
  // fraction of their cost. It never passes the last node. The field lies before the link.
  void skip_nodes(Value node, uint8_t link_offset, const PlainNodes& plain);
  void repeat(uint32_t times, const std::function<void()>& each);  // At least once.
  void when(Value a, Test test, Value b, const std::function<void()>& then);

  // See recipe_program::foreign_stack_bytes.
  void limit_foreign_stack(uint32_t size) { program_.foreign_stack_bytes = size; }

  const recipe_program& program() const { return program_; }

 private:
  Value new_value(recipe_op op, Value a, uint64_t operand, uint32_t size = 0);
  recipe_step& append(const recipe_step& step);

  recipe_program program_{.foreign_stack_bytes = kDefaultForeignStackBytes};
  uint32_t step_count_ = 0;
  uint8_t slot_count_ = 1;
};

}  // namespace hotline
