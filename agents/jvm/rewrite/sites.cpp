// Which instructions can throw, and where a handler of ours may watch them.

#include <algorithm>
#include <set>

#include "jvm/rewrite/plan.h"

namespace hotline::jvm {
namespace {

class SiteFinder {
 public:
  SiteFinder(const java::ClassFile& file, const java::Member& method, const Plan& plan)
      : file_(file),
        method_(method),
        plan_(plan),
        keeps_this_(!method.is_static() &&
                    std::ranges::none_of(plan.instructions,
                                         [](const Instruction& each) { return each.writes_local(0); })) {}

  bool can_throw(uint32_t index) const {
    const Instruction& instruction = plan_.instructions[index];
    const uint8_t op = instruction.opcode;
    if (in_range(op, kLdc, kLdc2W)) return !is_literal(instruction);
    if (op == kIdiv || op == kIrem || op == kLdiv || op == kLrem) return !is_nonzero(before(index, 1));
    if (is_field_access(op)) return !is_safe_access(index);
    return in_range(op, kIaload, kSaload) || in_range(op, kIastore, kSastore) ||
           in_range(op, kInvokevirtual, kMultianewarray);
  }

 private:
  // An earlier instruction that must have run just before this one, or null.
  const Instruction* before(uint32_t index, uint32_t distance) const {
    const bool same_block = index >= distance && plan_.block_of[index - distance] == plan_.block_of[index];
    return same_block ? &plan_.instructions[index - distance] : nullptr;
  }

  bool is_literal(const Instruction& ldc) const {
    using enum java::ConstantTag;
    const java::ConstantTag tag = file_.tag(ldc.operand);
    return tag == integer || tag == floating || tag == long_integer || tag == double_floating ||
           tag == string;
  }

  bool is_nonzero(const Instruction* push) const {
    if (push == nullptr) return false;
    if (push->opcode == kBipush || push->opcode == kSipush) return push->operand != 0;
    if (!in_range(push->opcode, kLdc, kLdc2W)) return false;
    const java::ConstantTag tag = file_.tag(push->operand);
    return (tag == java::ConstantTag::integer || tag == java::ConstantTag::long_integer) &&
           std::ranges::any_of(file_.constant(push->operand, tag), std::identity());
  }

  bool is_this(const Instruction* load) const {
    return keeps_this_ && load != nullptr && load->opcode == kAload && load->operand == 0;
  }

  // The class's own fields always link, and its static methods run only once it is initialised.
  bool is_safe_access(uint32_t index) const {
    const uint8_t op = plan_.instructions[index].opcode;
    const bool is_static = op == kGetstatic || op == kPutstatic;
    if (is_static && !method_.is_static()) return false;
    if (op == kGetfield && !is_this(before(index, 1))) return false;
    if (op == kPutfield &&
        !(is_this(before(index, 2)) && in_range(before(index, 1)->opcode, kAconstNull, kAload))) {
      return false;
    }
    const java::MemberReference wanted = file_.member(plan_.instructions[index].operand);
    if (wanted.class_name != file_.name()) return false;
    const auto field = std::ranges::find_if(file_.fields(), [&](const java::Member& each) {
      return each.name == wanted.name && each.descriptor == wanted.descriptor;
    });
    if (field == file_.fields().end() || field->is_static() != is_static) return false;
    const bool may_write = (field->flags & java::kFinalFlag) == 0 || method_.name.starts_with('<');
    return may_write || op == kGetstatic || op == kGetfield;
  }

  const java::ClassFile& file_;
  const java::Member& method_;
  const Plan& plan_;
  bool keeps_this_;
};

int objects_under_construction(const StackFrame& frame) {
  std::set<uint16_t> made_at;
  for (const auto* types : {&frame.locals, &frame.stack}) {
    for (const ValueType type : *types) {
      if (type.tag == ValueType::uninitialized) made_at.insert(type.operand);
    }
  }
  return static_cast<int>(made_at.size());
}

// The instruction after a constructor's last call of super() or this(); in odd code, a later one.
uint32_t after_construction(const java::ClassFile& file, const Plan& plan) {
  const StackFrame* last_unborn = &plan.stack_map.initial;
  for (const StackFrame& frame : plan.stack_map.frames) {
    if (frame.holds(ValueType::uninitialized_this)) last_unborn = &frame;
  }
  int others = objects_under_construction(*last_unborn);
  for (uint32_t index = plan.instructions.index_at(last_unborn->offset); index < plan.instructions.size();
       ++index) {
    const Instruction& each = plan.instructions[index];
    if (each.opcode == kNew) ++others;
    if (each.opcode == kInvokespecial && file.member(each.operand).name == "<init>" && others-- == 0) {
      return index + 1;
    }
  }
  return plan.instructions.size();
}

}  // namespace

std::vector<bool> find_sites(const java::ClassFile& file, const java::Member& method, const Plan& plan) {
  const SiteFinder finder(file, method, plan);
  std::vector<bool> sites(plan.instructions.size());
  for (uint32_t index = 0; index < sites.size(); ++index) sites[index] = finder.can_throw(index);
  return sites;
}

uint32_t before_entry(const java::ClassFile& file, const Plan& plan, const std::vector<bool>& sites) {
  const uint32_t first = plan.first_watched;
  if (first == 0 || first == sites.size() || plan.block_of[first - 1] != 0) return 0;
  const bool is_target = !plan.stack_map.frames.empty() && plan.stack_map.frames.front().offset == 0;
  if (is_target || std::count(sites.begin(), sites.begin() + first, true) > 1) return 0;
  return file.member(plan.instructions[first - 1].operand).class_name == "java/lang/Object" ? first : 0;
}

uint32_t first_watchable(const java::ClassFile& file, const java::Member& method, const Plan& plan) {
  const uint32_t nowhere = plan.instructions.size();
  // Without frames the verifier merges the types that reach a handler, and loads classes to do it.
  if (!plan.has_frames || plan.moves_threads) return nowhere;
  if (method.name != "<init>" || file.name() == "java/lang/Object") return 0;
  // No handler may cover the call of super(), and the method's own could not tell open sites from watched.
  const uint32_t first = after_construction(file, plan);
  const bool handled_before = std::ranges::any_of(
      plan.code.handlers,
      [&](const java::ExceptionHandler& each) { return plan.instructions.index_at(each.start) < first; });
  return handled_before ? nowhere : first;
}

}  // namespace hotline::jvm
