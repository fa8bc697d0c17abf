#pragma once

#include "runtimes/php/frameless.h"
#include "runtimes/php/function_finder.h"

namespace hotline::php {

// What unwinding found at the innermost execute_ex.
struct InterpreterState {
  Address frame = 0;   // 0 if not known.
  Address opline = 0;  // Likewise.
  uint64_t code = 0;   // The ELF address that it, or the call VM's handler, is at; 0 if unwinding found none.
  bool in_jit_code = false;
  bool has_callee = false;  // It has called C code.
};

struct StackFrame {
  enum class Role {
    builtin,
    user,
    entry,         // A user frame that C code called, with an execute_ex of its own.
    fiber_bottom,  // No frame: those beyond ran on another native stack.
  };

  bool is_user() const { return role == Role::user || role == Role::entry; }

  Role role{};
  WalkedFrame walked;
  bool runs_regex = false;
};

// Reads PHP's own stack from a snapshot.
class CallStack {
 public:
  CallStack(const Vm& vm, Functions& functions, FunctionFinder& finder, LateReader& late)
      : vm_(vm), functions_(functions), finder_(finder), late_(late) {}

  // `current` is the engine's own idea of the running frame.
  void read(Walk& walk, Address globals, Address current, const InterpreterState& state);

  const std::vector<StackFrame>& frames() const { return frames_; }  // Innermost first.
  std::string_view truncation() const { return truncation_; }        // Empty if the root was reached.
  const std::string& outermost_file() const { return outermost_->file; }

 private:
  enum class Position { running, unsure, calling, delegating };

  std::optional<CallFrame> frame_at(Address address) const;
  void prefetch_calls(Address address) const;
  Address find_running_frame(Address current);
  bool push_builtins_above(Address running, Address current);
  void follow(Address address, Position position);
  void push(const CallFrame& frame, Position position);
  void push_builtin(Function& function);
  void push_user(const CallFrame& frame, const PlacedFunction& placed, Position position);
  void push_site(const CallFrame& frame, const Site& site);
  void push_delegators(Address placeholder, const CallFrame& frame);
  std::optional<uint32_t> opline_index(const CallFrame& frame, const PlacedFunction& placed,
                                       Position position);
  std::optional<uint32_t> index_in_jit_code(const CallFrame& frame, const PlacedFunction& placed);
  template <typename IsHandled>
  std::optional<uint32_t> handled_index(const PlacedFunction& placed, uint32_t due,
                                        IsHandled is_handled) const;

  const Vm& vm_;
  Functions& functions_;
  FunctionFinder& finder_;
  LateReader& late_;
  FramelessCalls frameless_{vm_, functions_, late_};
  const Site unnamed_{unknown_frame("PHP function not copied in time", RuntimeKind::php)};
  const Site uncopied_generators_{unknown_frame("generators that were not copied", RuntimeKind::php)};

  Walk* walk_ = nullptr;
  Address globals_ = 0;  // The executor's.
  InterpreterState state_;
  MemoryPiece vm_stack_;
  std::vector<StackFrame> frames_;
  std::vector<CallFrame> delegators_;
  uint32_t unnamed_count_ = 0;
  std::string_view truncation_;
  std::shared_ptr<const SiteFunction> outermost_ = std::make_shared<SiteFunction>();
};

}  // namespace hotline::php
