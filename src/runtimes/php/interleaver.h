#pragma once

#include "runtimes/php/call_stack.h"

namespace hotline::php {

// Makes one stack of the native frames and PHP's. Each execute_ex runs the PHP frames up to one that C
// called, and built-in functions lie between such runs. From the root:
//
//   native   main … execute_ex             zif_usort zend_sort … execute_ex
//   PHP                        a.php  usort                                 compare
class Interleaver {
 public:
  Interleaver(const Vm& vm, const Image& image);

  // Rewrites walk.frames(). The native stack's truncation becomes a frame, since PHP's goes on past it.
  void merge(Walk& walk, std::span<const StackFrame> php_frames);
  // For a sample without PHP's frames: `instead` goes where each run of them would.
  void mark_runs(Walk& walk, const Site& instead);

 private:
  enum class Gap { under_opcode, under_builtin, outermost };

  void take_native_frames(Walk& walk);
  void claim_compiled_regex(Walk& walk);
  bool is_own(const WalkedFrame& frame) const;
  uint64_t code_of(size_t index) const;
  size_t end_of_gap(ptrdiff_t run) const;
  void emit_native(Walk& walk, size_t end, Gap gap);
  void emit_truncation(Walk& walk);
  WalkedFrame named_if_handler(Walk& walk, size_t index);

  const Vm& vm_;
  const Image& image_;
  const bool has_symbols_;
  const Site compiled_regex_{named_frame("[compiled regular expression]", FrameKind::jit, RuntimeKind::php)};
  std::vector<Site> activities_;
  absl::flat_hash_map<const Handlers::Handler*, Site> handler_sites_;
  absl::flat_hash_map<std::string, Site> truncation_sites_;

  std::vector<WalkedFrame> native_;
  std::vector<size_t> interpreters_;  // Where native_ has execute_ex.
  size_t emitted_ = 0;
  bool whole_ = false;  // The native stack holds every execute_ex.
};

// As the symbol table of an unstripped PHP has it.
SiteFrame handler_frame(const Handlers::Handler& handler, const std::string& module);

}  // namespace hotline::php
