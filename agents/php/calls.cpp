// PHP has no instruction that runs once in every call: it skips those that receive untyped arguments,
// and a loop may go back to the first that it does run.

#include <algorithm>

#include "php/function.h"

namespace hotline::php {
namespace {

class FormulaBuilder {
 public:
  explicit FormulaBuilder(const CompiledFunction& function) : function_(function) {}

  CallFormula build() {
    if (!function_.checks_argument_types) {
      // Without types, ZEND_RECV runs only to throw for a missing argument.
      for (; is(entry_, {"ZEND_RECV", "ZEND_RECV_INIT"}); ++entry_) {
        if (is(entry_, {"ZEND_RECV"})) add(entry_, 1);
      }
    }
    add(entry_, 1);
    for (const uint32_t source : jumpers_to(entry_)) {
      const size_t known = formula_.terms.size();
      if (add_flow(source, entry_, -1, 0)) continue;
      formula_.terms.resize(known);
      formula_.exact = false;
    }
    return formula_;
  }

 private:
  bool is(uint32_t index, std::initializer_list<std::string_view> names) const {
    return index < function_.oplines.size() &&
           std::ranges::count(names, opcode_name(function_.oplines[index].opcode)) > 0;
  }

  bool falls_through(uint32_t index) const {
    return !is(index, {"ZEND_JMP", "ZEND_JMPZNZ", "ZEND_RETURN", "ZEND_RETURN_BY_REF",
                       "ZEND_GENERATOR_RETURN", "ZEND_THROW", "ZEND_MATCH", "ZEND_MATCH_ERROR"});
  }

  std::vector<uint32_t> jumpers_to(uint32_t index) const {
    std::vector<uint32_t> sources;
    for (const Jump& jump : function_.jumps) {
      if (jump.to == index) sources.push_back(jump.from);
    }
    return sources;
  }

  void add(uint32_t index, int sign) { formula_.terms.push_back(sign * static_cast<int32_t>(index + 1)); }

  // An instruction that the one before it may carry out has no count of its own.
  void add_runs(uint32_t index, int sign) {
    const bool may_be_fused = is(index, {"ZEND_OP_DATA", "ZEND_JMPZ", "ZEND_JMPNZ"}) && index > entry_ &&
                              jumpers_to(index).empty() && !is_jumper(index - 1);
    add(may_be_fused ? index - 1 : index, sign);
  }

  bool is_jumper(uint32_t index) const { return std::ranges::count(function_.jumps, index, &Jump::from) > 0; }

  // How often `from` went to `to`: all its runs, less those that went the other way.
  bool add_flow(uint32_t from, uint32_t to, int sign, int depth) {
    constexpr int kDeepest = 4;
    std::vector<uint32_t> others;
    for (const Jump& jump : function_.jumps) {
      if (jump.from == from && jump.to != to) others.push_back(jump.to);
    }
    if (falls_through(from) && from + 1 != to) others.push_back(from + 1);
    add_runs(from, sign);
    if (others.empty()) return true;
    const uint32_t other = others[0];
    if (others.size() > 1 || other <= entry_ || depth == kDeepest) return false;
    add_runs(other, -sign);
    std::vector<uint32_t> sources = jumpers_to(other);
    if (falls_through(other - 1)) sources.push_back(other - 1);
    return sources.size() <= kDeepest && std::ranges::all_of(sources, [&](uint32_t source) {
             return source == from || add_flow(source, other, sign, depth + 1);
           });
  }

  const CompiledFunction& function_;
  uint32_t entry_ = 0;
  CallFormula formula_;
};

}  // namespace

CallFormula call_formula(const CompiledFunction& function) { return FormulaBuilder(function).build(); }

}  // namespace hotline::php
