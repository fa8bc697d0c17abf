#include "runtimes/php/stack_merger.h"

#include <fmt/core.h>

#include <algorithm>

namespace hotline::php {

SiteFrame handler_frame(const Handlers::Handler& handler, const std::string& module) {
  return named_frame(fmt::format("{}_HANDLER", handler.name), FrameKind::native, RuntimeKind::native, module);
}

StackMerger::StackMerger(const Vm& vm, const Image& image)
    : vm_(vm), image_(image), has_symbols_(image.elf->section(".symtab") != nullptr || image.has_debug_file) {
  for (const auto& [code, name] : vm.binary.activities) {
    interleaver_.add_activity(vm.bias + code.start, code.size,
                              named_frame(std::string(name), FrameKind::activity, RuntimeKind::php));
  }
}

void StackMerger::merge(Walk& walk, std::span<const StackFrame> php_frames) {
  using Role = StackFrame::Role;
  survey_native_frames(walk);
  if (!php_frames.empty() && php_frames[0].runs_regex) claim_compiled_regex(walk);
  const auto count = [&](Role role) -> size_t {
    return std::ranges::count(php_frames, role, &StackFrame::role);
  };
  interleaver_.pair_runs(interpreters_,
                         count(Role::fiber_bottom) == 0 ? std::optional(count(Role::entry)) : std::nullopt);

  for (auto frame = php_frames.begin(), end = php_frames.end(); frame != end;) {
    const size_t anchor = interleaver_.next_anchor();
    if (!frame->is_user()) {
      // The handler that has called a built-in function lies outside it.
      interleaver_.start_run(anchor > 0 && handler_at(anchor - 1) ? anchor - 1 : anchor,
                             kit::Beneath::builtin);
      for (; frame != end && !frame->is_user(); ++frame) {
        if (frame->role == Role::builtin) walk.frames().push_back(frame->walked);
      }
    }
    interleaver_.start_run(anchor, kit::Beneath::instruction);
    for (bool is_complete = false; frame != end && frame->is_user() && !is_complete; ++frame) {
      walk.frames().push_back(frame->walked);
      is_complete = frame->role == Role::entry;
    }
  }
  interleaver_.end();
}

void StackMerger::mark_missing_frames(Walk& walk) {
  survey_native_frames(walk);
  interleaver_.end_without_runs(interpreters_, uncopied_);
}

const Handlers::Handler* StackMerger::handler_at(size_t index) const {
  return vm_.binary.handlers.function_around(interleaver_.code_address(index) - vm_.bias);
}

// Finds each execute_ex, names the handler that it has called, and counts opcache's code as PHP's own.
void StackMerger::survey_native_frames(Walk& walk) {
  interleaver_.begin(walk);
  interpreters_.clear();
  const std::span<WalkedFrame> native = interleaver_.native();
  for (size_t index = 0; index < native.size(); ++index) {
    const Mapping* mapping = interleaver_.is_vm(index) ? nullptr : native[index].mapping;
    if (mapping != nullptr && mapping->path.find("/opcache.so") != std::string::npos)
      native[index].vm_frame = true;
    if (!vm_.binary.handlers.in_interpreter(interleaver_.code_address(index) - vm_.bias)) continue;
    interpreters_.push_back(index);
    const Handlers::Handler* handler = has_symbols_ || index == 0 ? nullptr : handler_at(index - 1);
    if (handler == nullptr) continue;
    auto site = handler_sites_.find(handler);
    if (site == handler_sites_.end())
      site = handler_sites_.try_emplace(handler, handler_frame(*handler, image_.path)).first;
    native[index - 1].location = walk.frame_for(site->second).location;
  }
}

// PCRE compiles patterns to code that has no names, and is as much a part of preg_match as its own.
void StackMerger::claim_compiled_regex(Walk& walk) {
  const std::span<WalkedFrame> native = interleaver_.native();
  for (size_t index = 0; index < native.size() && !interleaver_.is_vm(index); ++index) {
    if (native[index].mapping == nullptr || native[index].mapping->image) continue;
    native[index] = {.location = walk.frame_for(compiled_regex_).location, .vm_frame = true};
  }
}

}  // namespace hotline::php
