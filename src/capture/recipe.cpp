#include "capture/recipe.h"

#include <algorithm>
#include <span>

#include "base/error.h"

namespace hotline {
namespace {

void require_room(bool has_room, std::string_view what) {
  if (!has_room) fail("the runtimes of a process need more {} than a recipe holds", what);
}

}  // namespace

recipe_step& Recipe::add_step(const recipe_step& step) {
  require_room(step_count_ + 1 < RECIPE_MAX_STEPS, "steps");
  return program_.steps[step_count_++] = step;
}

Recipe::Variable Recipe::add_variable(recipe_step step) {
  require_room(next_slot_ < RECIPE_SLOTS, "variables");
  Variable made(serials_[next_slot_] = step_count_);
  step.to = made.slot_ = next_slot_++;
  add_step(step);
  return made;
}

uint8_t Recipe::slot_of(Value value) {
  if (value.slot_ != 0) {
    if (value.slot_ >= next_slot_ || serials_[value.slot_] != value.number_)
      fail("a recipe uses a variable outside the body that made it");
    return value.slot_;
  }
  const auto slot =
      std::find(program_.constants, program_.constants + constant_count_, value.number_) - program_.constants;
  if (slot == constant_count_) {
    require_room(constant_count_ < RECIPE_CONSTANTS, "constants");
    program_.constants[constant_count_++] = value.number_;
  }
  return slot;
}

void Recipe::in_scope(const Body& body) {
  const uint8_t first_free = next_slot_;
  body();
  next_slot_ = first_free;
}

Recipe::Variable Recipe::from_register(Register name) {
  return add_variable({.op = RECIPE_REGISTER, .operand = static_cast<uint64_t>(name)});
}

Recipe::Variable Recipe::thread_pointer() { return add_variable({.op = RECIPE_THREAD_POINTER}); }

Recipe::Variable Recipe::thread_value(unsigned index) {
  require_room(index < kOwnThreadValues, "values for each thread");
  return add_variable({.op = RECIPE_THREAD_VALUE, .operand = index});
}

Recipe::Variable Recipe::add(Value base, Value index, int32_t scale) {
  // A plain number travels in the step, and takes no slot.
  const auto split = [&](Value value) {
    return value.slot_ == 0 ? std::pair<uint8_t, uint64_t>(0, value.number_) : std::pair(slot_of(value), 0UL);
  };
  const auto [a, plain_base] = split(base);
  const auto [b, plain_index] = split(index);
  return add_variable({.op = RECIPE_ADD,
                       .a = a,
                       .b = b,
                       .size = static_cast<uint32_t>(scale),
                       .operand = plain_base + plain_index * scale});
}

Recipe::Variable Recipe::bits(Value value, uint64_t mask, uint32_t shift) {
  return add_variable({.op = RECIPE_BITS, .a = slot_of(value), .size = shift, .operand = mask});
}

void Recipe::assign(Variable to, Value from) {
  add_step({.op = RECIPE_ADD, .to = slot_of(to), .a = slot_of(from)});
}

Recipe::Variable Recipe::load(Value base, int64_t offset, uint32_t size, uint64_t mask) {
  return add_variable({.op = RECIPE_LOAD,
                       .a = slot_of(base),
                       .b = slot_of(~mask),
                       .size = size,
                       .operand = static_cast<uint64_t>(offset)});
}

void Recipe::copy(Value base, int64_t offset, uint32_t size) {
  add_step({.op = RECIPE_COPY, .a = slot_of(base), .size = size, .operand = static_cast<uint64_t>(offset)});
}

void Recipe::copy_block(Value start, Value end, uint32_t max_size) {
  add_step({.op = RECIPE_COPY_BLOCK, .a = slot_of(start), .b = slot_of(end), .size = max_size});
}

void Recipe::when(Value a, Test test, Value b, const Body& then, const Body& otherwise) {
  const uint8_t opposite = test == Test::equal       ? RECIPE_JUMP_IF_DIFFERENT
                           : test == Test::different ? RECIPE_JUMP_IF_EQUAL
                                                     : RECIPE_JUMP_UNLESS_BELOW;
  recipe_step* skip = &add_step({.op = opposite, .a = slot_of(a), .b = slot_of(b)});
  in_scope(then);
  if (otherwise) {
    skip->size = step_count_ + 1;
    skip = &add_step({.op = RECIPE_JUMP_IF_EQUAL});
    in_scope(otherwise);
  }
  skip->size = step_count_;
}

void Recipe::repeat_while(Value a, Test test, Value b, uint32_t max_times, const Body& each) {
  in_scope([&] {
    const uint8_t left = variable(max_times).slot_;
    const uint32_t loop = step_count_;
    when(a, test, b, [&] {
      each();
      add_step({.op = RECIPE_ADD, .to = left, .a = left, .operand = UINT64_MAX});
      add_step({.op = RECIPE_JUMP_IF_DIFFERENT, .a = left, .size = loop});
    });
  });
}

void Recipe::follow(Value first, int64_t link_offset, uint32_t max_nodes,
                    const std::function<void(Variable)>& each) {
  when(first, Test::different, 0, [&] {
    const Variable node = variable(first);
    const Variable nodes_left = variable(max_nodes);
    const uint32_t loop = step_count_;
    each(node);
    add_step({.op = RECIPE_NEXT_NODE,
              .to = node.slot_,
              .a = node.slot_,
              .b = nodes_left.slot_,
              .size = loop,
              .operand = static_cast<uint64_t>(link_offset)});
  });
}

void Recipe::skip_nodes(Variable node, uint8_t link_offset, const PlainNodes& plain) {
  add_step({.op = RECIPE_SKIP_NODES,
            .to = slot_of(node),
            .a = slot_of(plain.low),
            .b = slot_of(plain.count),
            .size = uint32_t{link_offset} << 8 | plain.field_offset,
            .operand = plain.mask});
}

void Recipe::append(const Recipe& next, unsigned first_thread_value) {
  const uint32_t first_step = step_count_;
  for (recipe_step step : std::span(next.program_.steps, next.step_count_)) {
    for (uint8_t* slot : {&step.a, &step.b}) {
      if (*slot < RECIPE_CONSTANTS) *slot = slot_of(next.program_.constants[*slot]);
    }
    if (step.op >= RECIPE_FIRST_JUMP) step.size += first_step;
    if (step.op == RECIPE_THREAD_VALUE) step.operand += first_thread_value;
    add_step(step);
  }
  program_.foreign_stack_bytes = std::max(program_.foreign_stack_bytes, next.program_.foreign_stack_bytes);
}

bool Recipe::uses_thread_values() const {
  return std::ranges::count(std::span(program_.steps, step_count_), RECIPE_THREAD_VALUE, &recipe_step::op) >
         0;
}

}  // namespace hotline
