#pragma once

#include "runtimes/kit/interleaver.h"
#include "runtimes/php/call_stack.h"

namespace hotline::php {

// Cuts PHP's stack into runs for the interleaver. Each execute_ex runs the user frames up to one that C has
// called, and built-in functions lie between such runs.
class StackMerger {
 public:
  StackMerger(const Vm& vm, const Image& image);

  void merge(Walk& walk, std::span<const StackFrame> php_frames);
  // For a sample without PHP's frames.
  void mark_missing_frames(Walk& walk);

 private:
  void survey_native_frames(Walk& walk);
  void claim_compiled_regex(Walk& walk);
  const Handlers::Handler* handler_at(size_t index) const;

  const Vm& vm_;
  const Image& image_;
  const bool has_symbols_;
  kit::Interleaver interleaver_{image_};
  std::vector<size_t> interpreters_;  // The native frames of execute_ex.
  absl::flat_hash_map<const Handlers::Handler*, Site> handler_sites_;
  const Site compiled_regex_{named_frame("[compiled regular expression]", FrameKind::jit, RuntimeKind::php)};
  const Site uncopied_{unknown_frame("PHP frames were not copied", RuntimeKind::php)};
};

// As the symbol table of an unstripped PHP has it.
SiteFrame handler_frame(const Handlers::Handler& handler, const std::string& module);

}  // namespace hotline::php
