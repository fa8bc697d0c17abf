#include "runtimes/php/interleaver.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace hotline::php {
namespace {

using StackRole = StackFrame::Role;

bool is_user_frame(const StackFrame& frame) {
  return frame.role == StackRole::user || frame.role == StackRole::entry;
}

bool is_from(const WalkedFrame& frame, std::initializer_list<std::string_view> prefixes) {
  const std::string_view name = frame.mapping == nullptr ? "" : base_name(frame.mapping->path);
  return std::any_of(prefixes.begin(), prefixes.end(), [&](auto prefix) { return name.starts_with(prefix); });
}

bool is_c_library(const WalkedFrame& frame) {
  return is_from(frame, {"libc.", "libc-", "libm.", "libm-", "ld-"});
}

bool has_symbols(const Image& image) {
  return image.elf->section(".symtab") != nullptr || image.has_debug_file;
}

}  // namespace

SiteFrame handler_frame(const Handlers::Handler& handler, const std::string& module) {
  return named_frame(fmt::format("{}_HANDLER", handler.name), FrameKind::native, RuntimeKind::native, module);
}

Interleaver::Interleaver(const Vm& vm, const Image& image)
    : vm_(vm), image_(image), has_symbols_(has_symbols(image)) {
  for (const Binary::Activity& activity : vm.binary.activities) {
    activities_.emplace_back(named_frame(std::string(activity.name), FrameKind::activity, RuntimeKind::php));
  }
}

bool Interleaver::is_own(const WalkedFrame& frame) const {
  return frame.vm_frame || (frame.mapping != nullptr && frame.mapping->image.get() == &image_) ||
         is_from(frame, {"opcache.so"});
}

uint64_t Interleaver::code_of(size_t index) const {
  return native_[index].pc - vm_.bias - (index == 0 ? 0 : 1);
}

void Interleaver::take_native_frames(Walk& walk) {
  native_.swap(walk.frames());
  walk.frames().clear();
  emitted_ = 0;
  interpreters_.clear();
  for (size_t index = 0; index < native_.size(); ++index) {
    if (vm_.binary.handlers.in_interpreter(code_of(index))) interpreters_.push_back(index);
  }
}

void Interleaver::merge(Walk& walk, std::span<const StackFrame> php_frames) {
  take_native_frames(walk);
  if (!php_frames.empty() && php_frames[0].runs_regex) claim_compiled_regex(walk);
  const auto fiber = std::ranges::find(php_frames, StackRole::fiber_bottom, &StackFrame::role);
  whole_ = walk.truncation().empty() && fiber == php_frames.end();
  // An execute_ex may be starting or ending, with no frames yet or any more, so pair them from the root.
  ptrdiff_t run = std::ssize(interpreters_) -
                  std::ranges::count(php_frames.begin(), fiber, StackRole::entry, &StackFrame::role);
  if (!whole_) run = std::max<ptrdiff_t>(run, 0);

  std::vector<WalkedFrame>& out = walk.frames();
  for (auto rest = php_frames; !rest.empty(); ++run) {
    const bool has_interpreter = run >= 0 && run < std::ssize(interpreters_);
    const size_t gap_end = end_of_gap(run);
    const bool under_builtin = !is_user_frame(rest.front());
    // The handler that calls a built-in function lies outside it.
    const bool ends_in_handler = under_builtin && has_interpreter && gap_end > emitted_ &&
                                 vm_.binary.handlers.function_around(code_of(gap_end - 1)) != nullptr;
    emit_native(walk, gap_end - (ends_in_handler ? 1 : 0),
                under_builtin ? Gap::under_builtin : Gap::under_opcode);
    if (run >= 0 && !has_interpreter) emit_truncation(walk);
    for (; !rest.empty() && !is_user_frame(rest.front()); rest = rest.subspan(1)) {
      if (rest.front().role == StackRole::builtin) out.push_back(rest.front().walked);
    }
    emit_native(walk, gap_end, Gap::outermost);
    for (bool more = true; more && !rest.empty() && is_user_frame(rest.front()); rest = rest.subspan(1)) {
      out.push_back(rest.front().walked);
      more = rest.front().role != StackRole::entry;
    }
    if (has_interpreter) emit_native(walk, gap_end + 1, Gap::outermost);
  }
  emit_native(walk, native_.size(), Gap::outermost);
  emit_truncation(walk);
}

// PCRE compiles patterns to code that has no names, and is as much a part of preg_match as its own.
void Interleaver::claim_compiled_regex(Walk& walk) {
  for (WalkedFrame& frame : native_) {
    if (is_own(frame)) return;
    if (frame.mapping == nullptr || frame.mapping->image) continue;
    frame = {.location = walk.frame_for(compiled_regex_).location, .vm_frame = true};
  }
}

// Where the native frames end that lie within a run of PHP frames.
size_t Interleaver::end_of_gap(ptrdiff_t run) const {
  if (run >= 0 && run < std::ssize(interpreters_)) return interpreters_[run];
  if (run >= 0 && !whole_) return native_.size();
  // No execute_ex marks the place, but what PHP's own code has called is surely within.
  size_t end = emitted_;
  while (end < native_.size() && !is_own(native_[end])) ++end;
  return end == native_.size() ? emitted_ : end;
}

void Interleaver::emit_native(Walk& walk, size_t end, Gap gap) {
  for (; emitted_ < end; ++emitted_) {
    WalkedFrame frame = native_[emitted_];
    if (is_own(frame)) {
      for (size_t i = 0; i < activities_.size(); ++i) {
        if (vm_.binary.activities[i].code.contains(code_of(emitted_))) walk.push(activities_[i]);
      }
      frame = named_if_handler(walk, emitted_);
      frame.vm_frame = true;
    } else {
      // The memcpy of a concatenation is part of that opcode; an extension's code is worth seeing.
      frame.vm_frame = gap == Gap::outermost || (gap == Gap::under_opcode && is_c_library(frame));
    }
    walk.frames().push_back(frame);
  }
}

WalkedFrame Interleaver::named_if_handler(Walk& walk, size_t index) {
  const bool called_by_interpreter =
      index + 1 < native_.size() && vm_.binary.handlers.in_interpreter(code_of(index + 1));
  const auto* handler =
      !has_symbols_ && called_by_interpreter ? vm_.binary.handlers.function_around(code_of(index)) : nullptr;
  if (handler == nullptr) return native_[index];
  auto site = handler_sites_.find(handler);
  if (site == handler_sites_.end())
    site = handler_sites_.try_emplace(handler, handler_frame(*handler, image_.path)).first;
  return walk.frame_for(site->second);
}

void Interleaver::emit_truncation(Walk& walk) {
  if (walk.truncation().empty()) return;
  auto site = truncation_sites_.find(walk.truncation());
  if (site == truncation_sites_.end()) {
    site = truncation_sites_.try_emplace(walk.truncation(), unknown_frame("C frames: " + walk.truncation()))
               .first;
  }
  WalkedFrame frame = walk.frame_for(site->second);
  // It is shown where it would otherwise seem that PHP code had called that C function.
  frame.vm_frame = walk.frames().empty() || walk.frames().back().vm_frame || walk.frames().back().pc == 0;
  walk.frames().push_back(frame);
  walk.clear_truncation();
}

void Interleaver::mark_runs(Walk& walk, const Site& instead) {
  take_native_frames(walk);
  if (interpreters_.empty()) return native_.swap(walk.frames());
  for (const size_t interpreter : interpreters_) {
    emit_native(walk, interpreter, Gap::under_builtin);
    walk.push(instead);
  }
  emit_native(walk, native_.size(), Gap::outermost);
}

}  // namespace hotline::php
