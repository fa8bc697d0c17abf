#pragma once

#include "runtimes/ruby/code_finder.h"

namespace hotline::ruby {

// What the native frames tell of the innermost Ruby frame.
struct Execution {
  enum class By { interpreter, jit, unknown };

  By by = By::interpreter;
  Address in_loop = 0;  // Where the interpreter is, in the file; 0 if it is not in its loop.
  bool is_interrupted = false;
};

struct StackFrame {
  WalkedFrame walked;
  bool is_c = false;
  bool takes_lock = false;
  bool ends_run = false;  // C has called it.
  Range native;           // Its C function.
};

// The Ruby frames of one sample, innermost first.
class CallStack {
 public:
  CallStack(const Vm& vm, Functions& functions, CodeFinder& finder)
      : vm_(vm), functions_(functions), finder_(finder) {}

  void read(Walk& walk, const Context& context, const Execution& execution);

  const std::vector<StackFrame>& frames() const { return frames_; }
  std::string_view truncation() const { return truncation_; }
  bool is_compiling() const { return is_compiling_; }
  // The script that was started, once a stack has shown it.
  const std::string& main_file() const { return main_file_; }

 private:
  // What has run at an address: a function of that edition of Functions, whose instructions began there.
  struct CallProof {
    const Function* function = nullptr;
    uint64_t edition = 0;
    Address instructions = 0;
    bool operator==(const CallProof&) const = default;
  };

  void copy_frames(const SnapshotMemory& memory, const Context& context);
  void add_c_frame(Walk& walk, const Environment& environment);
  void add_ruby_frame(Walk& walk, const ControlFrame& frame, const Environment& environment,
                      const Execution* execution);
  const Method* method_of(const SnapshotMemory& memory, Code& code, Environment environment);
  const Site& site_in(Function& function, const Code& code, Address pc, const Execution* execution);
  Function& function_of(Code& code, const Method* method);
  const Instruction* instruction_at(const Code& code, Address pc, const Execution* execution) const;

  const Vm& vm_;
  Functions& functions_;
  CodeFinder& finder_;
  const Site gone_{unknown_frame("Ruby code that may have been replaced before it was read", kRuby)};
  std::string main_file_;
  // By program counter. Most frames are calls, and this spares each a search through cold tables.
  kit::AddressCache<Site, CallProof> calls_;

  std::vector<std::pair<ControlFrame, Environment>> copied_;
  std::vector<StackFrame> frames_;
  std::string_view truncation_;
  bool is_compiling_ = false;
  std::optional<uint32_t> clause_line_;  // For the next Ruby frame.
};

}  // namespace hotline::ruby
