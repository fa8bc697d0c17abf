#include "runtimes/ruby/call_stack.h"

#include <algorithm>

namespace hotline::ruby {
namespace {

// Each piece is searched once, where SnapshotMemory would go back and forth between them for each frame.
class StackCopy {
 public:
  explicit StackCopy(const SnapshotMemory& memory) : memory_(memory) {}

  template <typename T>
  std::optional<T> read(Address address) {
    if (address - piece_.start >= piece_.bytes.size() ||
        address - piece_.start + sizeof(T) > piece_.bytes.size()) {
      const Bytes bytes = memory_.view(address, sizeof(T));
      if (bytes.empty()) return std::nullopt;
      piece_ = {address, bytes};
    }
    T value;
    std::memcpy(&value, &piece_.bytes[address - piece_.start], sizeof value);
    return value;
  }

 private:
  const SnapshotMemory& memory_;
  MemoryPiece piece_;
};

// "block in total" becomes "block in Cart#total".
std::string qualified_name(const Body& body, const Method& method) {
  if (method.definition.kind() == MethodDefinition::Kind::block) return method.qualifier + method.name;
  if (!body.label.ends_with(body.base_label)) return body.label;
  return body.label.substr(0, body.label.size() - body.base_label.size()) + method.qualifier +
         body.base_label;
}

bool jumps(const Opcode& opcode) { return opcode.operands.find('O') != std::string::npos; }

}  // namespace

void CallStack::copy_frames(const SnapshotMemory& memory, const Context& context) {
  copied_.clear();
  StackCopy control_frames(memory);
  for (Address at = context.frame; at < context.end(); at += vm_.layout().frame_size) {
    const auto frame = control_frames.read<ControlFrame>(at);
    const auto environment = memory.read<Environment>(frame ? frame->environment + Environment::kStart : 0);
    if (!frame || !environment) {
      truncation_ = "Ruby stack too deep to copy";
      return;
    }
    copied_.emplace_back(*frame, *environment);
    finder_.prefetch(frame->code, environment->holder);
    calls_.prefetch(frame->pc);
  }
}

void CallStack::read(Walk& walk, const Context& context, const Execution& execution) {
  using enum Environment::Kind;
  constexpr size_t kMostCalls = 1 << 16;
  frames_.clear();
  truncation_ = {};
  is_compiling_ = false;
  clause_line_.reset();
  calls_.trim(kMostCalls);
  copy_frames(walk.memory(), context);
  for (const auto& [frame, environment] : copied_) {
    const bool is_innermost = &frame == &copied_[0].first;
    switch (environment.kind()) {
      case dummy:
        // From 3.2, `require` has one while it compiles.
        is_compiling_ |= is_innermost && frame.pc == 0 && frame.code != 0 && !environment.is_of_c();
        break;
      case c_block:
        break;
      case c_function:
        add_c_frame(walk, environment);
        break;
      case method:
      case block:
      case class_body:
      case top:
      case eval:
      case rescue:
        add_ruby_frame(walk, frame, environment, is_innermost ? &execution : nullptr);
        break;
      default:
        truncation_ = "Ruby stack not readable";
        return;
    }
  }
}

void CallStack::add_c_frame(Walk& walk, const Environment& environment) {
  const Method* method = finder_.named_method(environment.holder, false);
  frames_.push_back({.walked = walk.frame_for(method != nullptr ? *method->site : gone_),
                     .is_c = true,
                     .takes_lock = method != nullptr && method->takes_lock,
                     .native = method != nullptr ? method->native : Range{}});
}

// A caller has saved its program counter, whatever runs it. JIT code leaves the innermost frame's as it was.
void CallStack::add_ruby_frame(Walk& walk, const ControlFrame& frame, const Environment& environment,
                               const Execution* execution) {
  const bool has_pc = frame.pc != 0 && (execution == nullptr || execution->by == Execution::By::interpreter);
  const Address pc = has_pc ? frame.pc : 0;
  Code* code = finder_.code(frame.code, pc, environment.kind() == Environment::Kind::method);
  // A rescue or ensure clause has a frame of its own, while its method's points to where it will go on.
  if (environment.kind() == Environment::Kind::rescue) {
    const Instruction* instruction = code != nullptr ? instruction_at(*code, pc, execution) : nullptr;
    if (!clause_line_) clause_line_ = instruction != nullptr ? instruction->line : 0;
    return;
  }
  const Site* site = &gone_;
  if (code != nullptr) {
    if (code->header.start.kind == BodyStart::Kind::main && main_file_.empty()) main_file_ = code->body->file;
    site = &site_in(function_of(*code, method_of(walk.memory(), *code, environment)), *code, pc, execution);
  }
  clause_line_.reset();
  frames_.push_back({.walked = walk.frame_for(*site), .ends_run = environment.was_called_from_c()});
}

const Site& CallStack::site_in(Function& function, const Code& code, Address pc, const Execution* execution) {
  const bool is_call = execution == nullptr && !clause_line_;
  const CallProof proof{&function, functions_.edition(), code.header.start.instructions};
  if (const Site* known = is_call ? calls_.find(pc, proof) : nullptr) return *known;
  const Instruction* instruction = clause_line_ ? nullptr : instruction_at(code, pc, execution);
  if (instruction == nullptr) {
    const bool is_compiled = execution != nullptr && execution->by == Execution::By::jit;
    return functions_.site(function, clause_line_.value_or(0),
                           is_compiled ? FrameKind::jit : FrameKind::interpreted);
  }
  const Site& site = functions_.site(function, *instruction, vm_.binary.opcodes[instruction->opcode].name);
  return is_call ? calls_.keep(pc, proof, site).value : site;
}

const Method* CallStack::method_of(const SnapshotMemory& memory, Code& code, Environment environment) {
  constexpr int kDeepestBlock = 64;
  if (environment.is_defined_method()) return finder_.named_method(environment.holder, true);
  if (!code.is_in_method) return nullptr;
  for (int depth = 0; !environment.is_outermost() && depth < kDeepestBlock; ++depth) {
    const auto outer = memory.read<Environment>(environment.outer() + Environment::kStart);
    if (!outer) return finder_.method_beyond(code, environment.outer());
    environment = *outer;
  }
  return finder_.method_of(code, environment.holder);
}

Function& CallStack::function_of(Code& code, const Method* method) {
  const uint64_t reading = method != nullptr ? method->reading : 0;
  if (code.function == nullptr || code.method_reading != reading) {
    Body& body = *code.body;
    code.function =
        &functions_.function(body, method != nullptr ? qualified_name(body, *method) : body.label);
    code.method_reading = reading;
  }
  return *code.function;
}

// A handler moves the program counter past its instruction before it does the work, so that is mostly the
// one before. But it is the one after until the handler gets that far, which up to 3.2 many do only at their
// end; and after a jump, the one before may never have run. The handler that is running tells which.
const Instruction* CallStack::instruction_at(const Code& code, Address pc, const Execution* execution) const {
  const std::vector<Instruction>& all = code.body->instructions;
  if (pc == 0 || all.empty()) return nullptr;
  const auto after = std::ranges::lower_bound(all, (pc - code.header.start.instructions) / sizeof(Value), {},
                                              &Instruction::position);
  if (after == all.begin()) return &*after;
  const Instruction* before = &after[-1];
  const auto* handler = execution != nullptr ? vm_.interpreter.handler_around(execution->in_loop) : nullptr;
  if (handler == nullptr || after == all.end()) return before;
  if (handler->opcode == before->opcode)
    return execution->is_interrupted && execution->in_loop == handler->start &&
                   after->opcode == before->opcode
               ? &*after
               : before;
  return handler->opcode == after->opcode || jumps(vm_.binary.opcodes[handler->opcode]) ? &*after : before;
}

}  // namespace hotline::ruby
