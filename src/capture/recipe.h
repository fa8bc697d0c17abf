#pragma once

#include <array>
#include <concepts>
#include <functional>

#include "capture/recipe_program.h"
#include "capture/registers.h"

namespace hotline {

inline constexpr uint64_t kDefaultForeignStackBytes = 64 << 10;

// What a runtime needs copied at the instant of a sample, beyond the stack. The calls below only
// write the recipe down; a back end follows it. For a list of 80-byte frames linked at offset 48:
//
//   Recipe recipe;
//   recipe.follow(recipe.load(head_address, 0), 48, 500, [&](auto frame) { recipe.copy(frame, 0, 80); });
//
// Unreadable memory and null bases load as zero and copy nothing, so several roots can be tried.
// A recipe that outgrows the limits in recipe_program.h throws an Error.
class Recipe {
 public:
  // A plain number, or something that the back end will have worked out.
  class Value {
   public:
    Value(std::integral auto number) : number_(number) {}  // NOLINT(google-explicit-constructor)

   private:
    friend class Recipe;
    uint64_t number_ = 0;  // For a variable, a serial number.
    uint8_t slot_ = 0;     // 0 for a plain number.
  };
  // It lasts to the end of the body in which it was made; then its slot serves another.
  class Variable : public Value {
    friend class Recipe;
    using Value::Value;
  };

  enum class Test { equal, different, below };
  using Body = std::function<void()>;
  // A runtime may use the first kOwnThreadValues, and RECIPE_STACK_TOP_VALUE.
  using ThreadValues = std::array<uint64_t, RECIPE_THREAD_VALUES>;
  static constexpr unsigned kOwnThreadValues = 3;

  // The nodes whose word at `field_offset`, after `mask`, is one of the `count` values from `low` up.
  struct PlainNodes {
    uint8_t field_offset = 0;
    uint64_t mask = UINT64_MAX;
    Value low = 0;
    Value count = 1;
  };

  Variable from_register(Register name);
  Variable thread_pointer();              // See Snapshot::thread_pointer.
  Variable thread_value(unsigned index);  // Zero until the runtime gives that thread values.
  Variable variable(Value initial) { return add(initial, 0); }
  Variable add(Value base, Value index, int32_t scale = 1);       // base + index * scale
  Variable bits(Value value, uint64_t mask, uint32_t shift = 0);  // value >> shift & mask
  void assign(Variable to, Value from);

  // Reads up to 8 bytes for the recipe's own use; the snapshot gets only what is copied.
  Variable load(Value base, int64_t offset, uint32_t size = 8, uint64_t mask = UINT64_MAX);
  void copy(Value base, int64_t offset, uint32_t size);
  // Copies [start, end), or its first `max_size` bytes, skipping untouched pages. Later loads and
  // copies that lie within the latest block, or within the latest copy, cost next to nothing.
  void copy_block(Value start, Value end, uint32_t max_size);

  void when(Value a, Test test, Value b, const Body& then, const Body& otherwise = nullptr);
  // Runs `each` for as long as the test holds, and at most `max_times`.
  void repeat_while(Value a, Test test, Value b, uint32_t max_times, const Body& each);
  // Runs `each` on the nodes of a list, until a null link or `max_nodes`.
  void follow(Value first, int64_t link_offset, uint32_t max_nodes,
              const std::function<void(Variable)>& each);
  // Within follow(), a short cut: moves `node` past some plain nodes that lie in the latest block, at a
  // fraction of their cost. It never passes the last node. The field lies before the link.
  void skip_nodes(Variable node, uint8_t link_offset, const PlainNodes& plain);

  // See recipe_program::foreign_stack_bytes.
  void limit_foreign_stack(uint32_t size) { program_.foreign_stack_bytes = size; }

  // Goes on with all of `next`, whose thread values are those from `first_thread_value` on.
  void append(const Recipe& next, unsigned first_thread_value);
  bool uses_thread_values() const;
  const recipe_program& program() const { return program_; }

 private:
  recipe_step& add_step(const recipe_step& step);
  Variable add_variable(recipe_step step);
  uint8_t slot_of(Value value);
  void in_scope(const Body& body);

  recipe_program program_{.foreign_stack_bytes = kDefaultForeignStackBytes};
  uint32_t step_count_ = 0;
  uint8_t constant_count_ = 1;  // Slot 0 holds zero.
  uint8_t next_slot_ = RECIPE_CONSTANTS;
  std::array<uint16_t, RECIPE_SLOTS> serials_{};  // Of the variable in each slot.
};

}  // namespace hotline
