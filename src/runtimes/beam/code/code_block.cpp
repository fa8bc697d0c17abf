#include "runtimes/beam/code/code_block.h"

#include <algorithm>

#include "runtimes/beam/terms/names.h"

namespace hotline::beam {

const Routine* CodeBlock::routine_at(Address address) const {
  const uint64_t offset = address - parts_.start;
  const auto found = std::ranges::upper_bound(parts_.routines, offset, {}, &Routine::end);
  return found != parts_.routines.end() && found->start <= offset ? &*found : nullptr;
}

Bytes CodeBlock::bytes_of(const Routine& routine) const {
  return slice(parts_.bytes, routine.entry, routine.end - routine.entry);
}

std::string CodeBlock::name_of(const Routine& routine) const {
  return routine.role == Role::function ? function_name(*routine.module, *routine.name, routine.arity)
                                        : routine.label;
}

// From the first that has a line. The head of a function that the compiler made up, as for a
// comprehension, has none.
std::span<const LineMark> CodeBlock::lines_of(const Routine& routine) const {
  if (routine.role != Role::function) return {};
  const auto first = std::ranges::lower_bound(parts_.lines, routine.start, {}, &LineMark::offset);
  const auto end = std::ranges::lower_bound(parts_.lines, routine.end, {}, &LineMark::offset);
  return {std::find_if(first, end, [](const LineMark& mark) { return mark.line != 0; }), end};
}

const std::shared_ptr<const SiteFunction>& CodeBlock::function_of(const Routine& routine) {
  std::shared_ptr<const SiteFunction>& known = details_[&routine].function;
  if (known) return known;
  SiteFunction function{.name = name_of(routine), .runtime = RuntimeKind::erlang, .origin = parts_.origin};
  if (routine.module != nullptr) function.module = atom_name(*routine.module);
  if (const auto lines = lines_of(routine); !lines.empty()) {
    function.file = parts_.files[lines[0].file];
    function.start_line = lines[0].line;
  }
  return known = std::make_shared<const SiteFunction>(std::move(function));
}

// The compiler marks only calls and what can fail, so code without a mark follows that of other lines. Past a
// return or a jump away it is another clause's, unless the function is all on one line.
LineMark CodeBlock::mark_at(const Routine& routine, uint32_t offset, bool is_marked) {
  const std::span<const LineMark> lines = lines_of(routine);
  if (lines.empty()) return {};
  const auto next = std::ranges::upper_bound(lines.subspan(1), offset, {}, &LineMark::offset);
  const LineMark mark = next[-1];
  if (is_marked) return mark;
  const auto [reach, is_new] = reach_of_marks_.try_emplace(mark.offset, routine.end);
  if (is_new && std::ranges::any_of(lines, [&](const LineMark& other) { return other.line != mark.line; })) {
    reach->second = first_exit(parts_.bytes, std::max(mark.offset, routine.entry),
                               next == lines.end() ? routine.end : next->offset);
  }
  return offset < reach->second ? mark : LineMark{};
}

const Site& CodeBlock::site(const Routine& routine, Address address, bool is_marked) {
  const LineMark mark = mark_at(routine, address - parts_.start, is_marked);
  const std::tuple<const Routine*, uint32_t, uint32_t> key(&routine, uint32_t{mark.file},
                                                           uint32_t{mark.line});
  if (const auto found = sites_.find(key); found != sites_.end()) return found->second;

  SiteFrame frame{.function = function_of(routine),
                  .line = mark.line,
                  .kind = routine.role == Role::function ? FrameKind::jit : FrameKind::stub};
  if (mark.line != 0 && parts_.files[mark.file] != frame.function->file) frame.file = parts_.files[mark.file];
  return sites_.try_emplace(key, std::move(frame)).first->second;
}

// A frame's slots are left as they are until its first call, and what they hold meanwhile is often an old
// return address. So the innermost frame must be stepped over by its size, never searched.
std::optional<uint32_t> CodeBlock::frame_size(const Routine& routine, Address address) {
  const bool is_function = routine.role == Role::function;
  if (!is_function && routine.module != nullptr) return 0;  // A footer only jumps.
  std::optional<FrameSizes>& sizes = details_[&routine].frame_sizes;
  if (!sizes) {
    sizes.emplace(FrameSizes::Routine{
        .block = parts_.bytes,
        .block_start = parts_.start,
        .entry = routine.entry,
        .end = routine.end,
        .vm = FrameSizes::VmRules{.tail_call_index = kCodeIndexRegister,
                                  .functions_end = is_function ? parts_.routines.back().start : 0,
                                  .has_frame_pointer = is_function && parts_.has_frame_pointers}});
  }
  const int32_t size = sizes->at(address - parts_.start).value_or(-1);
  return size >= 0 ? std::optional<uint32_t>(size) : std::nullopt;
}

CodeBlock::Caller CodeBlock::caller(Address return_address) {
  if (const auto found = callers_.find(return_address); found != callers_.end()) return found->second;
  const Routine* routine = routine_at(return_address - 1);
  Caller caller;
  if (routine != nullptr && follows_call(parts_.bytes, return_address - parts_.start)) {
    caller = {&site(*routine, return_address - 1, true), routine->role == Role::function};
  }
  return callers_[return_address] = caller;
}

SavedStack CodeBlock::saved_stack(Address pc) {
  const auto [found, is_new] = saved_stacks_.try_emplace(pc);
  if (is_new) found->second = find_saved_stack(parts_.bytes, pc - parts_.start);
  return found->second;
}

}  // namespace hotline::beam
