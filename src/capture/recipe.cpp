#include "capture/recipe.h"

#include <stdexcept>

namespace hotline {

recipe_step& Recipe::append(const recipe_step& step) {
  if (step_count_ + 1 >= RECIPE_MAX_STEPS) throw std::length_error("a recipe has too many steps");
  return program_.steps[step_count_++] = step;
}

Recipe::Value Recipe::new_value(recipe_op op, Value a, uint64_t operand, uint32_t size) {
  if (slot_count_ == RECIPE_SLOTS) throw std::length_error("a recipe has too many values");
  return {append({.op = static_cast<uint8_t>(op),
                  .to = slot_count_++,
                  .a = a.slot,
                  .size = size,
                  .operand = operand})
              .to};
}

Recipe::Value Recipe::constant(uint64_t value) { return new_value(RECIPE_CONSTANT, kZero, value); }

Recipe::Value Recipe::from_register(Register name) {
  return new_value(RECIPE_REGISTER, kZero, static_cast<uint64_t>(name));
}

Recipe::Value Recipe::thread_value(unsigned index) { return new_value(RECIPE_THREAD_VALUE, kZero, index); }

Recipe::Value Recipe::add(Value base, int64_t offset) { return new_value(RECIPE_ADD, base, offset); }

void Recipe::assign(Value to, Value from) { append({.op = RECIPE_ADD, .to = to.slot, .a = from.slot}); }

Recipe::Value Recipe::load(Value base, int64_t offset, uint32_t size, Value ignored_bits) {
  const Value value = new_value(RECIPE_LOAD, base, offset, size);
  program_.steps[step_count_ - 1].b = ignored_bits.slot;
  return value;
}

void Recipe::copy(Value base, int64_t offset, uint32_t size) {
  append({.op = RECIPE_COPY, .a = base.slot, .size = size, .operand = static_cast<uint64_t>(offset)});
}

void Recipe::copy_block(Value start, Value end, uint32_t max_size) {
  append({.op = RECIPE_COPY_BLOCK, .a = start.slot, .b = end.slot, .size = max_size});
}

void Recipe::follow(Value first, int64_t link_offset, uint32_t max_nodes,
                    const std::function<void(Value)>& each) {
  const Value node = add(first, 0);
  const Value nodes_left = constant(max_nodes);
  when(node, Test::different, kZero, [&] {
    const uint32_t loop = step_count_;
    each(node);
    append({.op = RECIPE_NEXT_NODE,
            .to = node.slot,
            .a = node.slot,
            .b = nodes_left.slot,
            .size = loop,
            .operand = static_cast<uint64_t>(link_offset)});
  });
}

void Recipe::skip_nodes(Value node, uint8_t link_offset, const PlainNodes& plain) {
  append({.op = RECIPE_SKIP_NODES,
          .to = node.slot,
          .a = plain.low.slot,
          .b = plain.count.slot,
          .size = uint32_t{link_offset} << 8 | plain.field_offset,
          .operand = plain.mask});
}

void Recipe::repeat(uint32_t times, const std::function<void()>& each) {
  const Value left = constant(times);
  const uint32_t loop = step_count_;
  each();
  append({.op = RECIPE_ADD, .to = left.slot, .a = left.slot, .operand = static_cast<uint64_t>(-1)});
  append({.op = RECIPE_JUMP_IF_DIFFERENT, .a = left.slot, .b = kZero.slot, .operand = loop});
}

void Recipe::when(Value a, Test test, Value b, const std::function<void()>& then) {
  const uint8_t opposite = test == Test::equal       ? RECIPE_JUMP_IF_DIFFERENT
                           : test == Test::different ? RECIPE_JUMP_IF_EQUAL
                                                     : RECIPE_JUMP_UNLESS_BELOW;
  recipe_step& skip = append({.op = opposite, .a = a.slot, .b = b.slot});
  then();
  skip.operand = step_count_;
}

}  // namespace hotline
