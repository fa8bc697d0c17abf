#pragma once

#include "runtimes/beam/vm/code_index.h"
#include "runtimes/beam/vm/process_view.h"

namespace hotline::beam {

// A frame of generated code.
struct CodeFrame {
  CodeBlock* block = nullptr;
  const Routine* routine = nullptr;  // Null if the code is not known.
  Address address = 0;               // Within the instruction that is being executed.

  bool is_function() const { return routine->role == Role::function; }
  const Site& site() const { return block->site(*routine, address); }
};

// What one VM's walks share.
class GeneratedCode {
 public:
  GeneratedCode(Vm& vm, const Memory& live) : vm_(vm), index_(vm, live) {}

  const Vm& vm() const { return vm_; }
  CodeIndex& index() { return index_; }
  // Stands for generated code that the index cannot vouch for.
  const Site& unknown_code() const { return unknown_code_; }
  // Stands for the frames between the two ends of a stack that was too deep to copy.
  const Site& stack_gap() const { return stack_gap_; }
  const Site& catcher() const { return catcher_; }

  // Null for an address that is not known; is_generated() then says if it is the JIT's at all.
  CodeBlock* find(Address address, const CodeIndex::Moment& moment, const Mappings& mappings);
  bool is_generated(Address address, const Mappings& mappings);

 private:
  Vm& vm_;
  CodeIndex index_;
  std::optional<std::string> mapping_path_;  // Of all the JIT's memory.
  Site unknown_code_{unknown_frame("Erlang code that was replaced or is gone", RuntimeKind::erlang)};
  Site catcher_{unknown_frame("the function that catches", RuntimeKind::erlang)};
  Site stack_gap_{unknown_frame("middle of a deep Erlang stack", RuntimeKind::erlang)};
};

// Pushes the frames of one sample's Erlang stack. Each call ends the walk.
class ErlangStack {
 public:
  // Without `process`, the stack's bounds are not known.
  ErlangStack(Walk& walk, GeneratedCode& code, const CodeIndex::Moment& moment, const ProcessView* process)
      : walk_(walk), code_(code), moment_(moment), process_(process) {}

  // A return address belongs to the call before it; an address that the VM chose, to itself.
  CodeFrame frame_resuming_at(Address address) const;
  void push(const CodeFrame& frame) const;

  // For the callers of a frame that was pushed, and whose slots may still hold old return addresses.
  Step push_callers(CodeFrame frame, Address sp, std::optional<Address> frame_pointer) const;
  // For a stack that the garbage collector could read, so that each word is a term or a caller.
  Step scan(Address start) const;

 private:
  std::optional<Address> return_slot(const CodeFrame& frame, Address sp,
                                     std::optional<Address> frame_pointer) const;
  bool is_return_address(Address word) const;
  void push_caller(Address word) const;
  Step cut_at(Address slot) const;

  Walk& walk_;
  GeneratedCode& code_;
  const CodeIndex::Moment& moment_;
  const ProcessView* process_;
};

}  // namespace hotline::beam
