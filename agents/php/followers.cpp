// Most instructions always dispatch the next, unless they throw. That one then needs no counter: it has run
// as often, less those exceptions. Zend/zend_vm_def.h is the source, from 7.4 to 8.5.

#include <algorithm>
#include <bitset>

#include "php/function.h"

namespace hotline::php {
namespace {

// Left out are those that jump or may be fused with a jump, and calls, in which a script may end or fork.
bool dispatches_next(uint8_t opcode) {
  static const auto kTable = [] {
    // clang-format off
    constexpr std::string_view kFamilies[] = {
        "ZEND_ASSIGN", "ZEND_BW_", "ZEND_FETCH_", "ZEND_INIT_", "ZEND_POST_", "ZEND_PRE_",
        "ZEND_ROPE_", "ZEND_SEND_", "ZEND_UNSET_"};
    constexpr std::string_view kOthers[] = {
        "ZEND_ADD", "ZEND_ADD_ARRAY_ELEMENT", "ZEND_BIND_LEXICAL", "ZEND_BOOL", "ZEND_BOOL_NOT", "ZEND_CAST",
        "ZEND_CHECK_FUNC_ARG", "ZEND_CONCAT", "ZEND_COUNT", "ZEND_DECLARE_LAMBDA_FUNCTION", "ZEND_DIV",
        "ZEND_FAST_CONCAT", "ZEND_FE_FREE", "ZEND_FREE", "ZEND_MOD", "ZEND_MUL", "ZEND_POW", "ZEND_QM_ASSIGN",
        "ZEND_SL", "ZEND_SPACESHIP", "ZEND_SR", "ZEND_STRLEN", "ZEND_SUB", "ZEND_VERIFY_RETURN_TYPE"};
    // clang-format on
    std::bitset<256> table;
    for (size_t each = 0; each < table.size(); ++each) {
      const std::string_view name = opcode_name(each);
      table[each] = std::ranges::count(kOthers, name) != 0 ||
                    std::ranges::any_of(kFamilies, [&](auto family) { return name.starts_with(family); });
    }
    return table;
  }();
  return kTable[opcode];
}

}  // namespace

size_t next_dispatched(std::span<const Opline> oplines, size_t index) {
  const bool has_data =
      index + 1 < oplines.size() && opcode_name(oplines[index + 1].opcode) == "ZEND_OP_DATA";
  return index + (has_data ? 2 : 1);
}

std::vector<uint8_t> find_followers(const CompiledFunction& function) {
  const std::span<const Opline> oplines = function.oplines;
  std::vector<uint8_t> follows(oplines.size());
  for (size_t index = 0; index < oplines.size(); ++index) {
    // Without types, a call skips the instructions that receive its arguments.
    const bool leads = dispatches_next(oplines[index].opcode) ||
                       (function.checks_argument_types && opcode_name(oplines[index].opcode) == "ZEND_RECV");
    if (const size_t next = next_dispatched(oplines, index); leads && next < oplines.size())
      follows[next] = next - index;
  }
  for (const Jump& jump : function.jumps) {
    if (jump.to < follows.size()) follows[jump.to] = 0;
  }
  return follows;
}

}  // namespace hotline::php
