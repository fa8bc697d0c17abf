#pragma once

#include <absl/container/flat_hash_map.h>

#include "profile/site.h"
#include "runtimes/python/line_table.h"
#include "runtimes/python/objects.h"
#include "runtimes/python/opcodes.h"

namespace hotline::python {

// The origin of code that only calls a package: a command that an installer has written, such as bin/pytest,
// or the one with which multiprocessing starts a process.
inline constexpr std::string_view kLauncher = "launcher";

// What a function means to the profiler, beyond its own frame.
enum class Purpose : uint8_t {
  none,
  shim,             // The interpreter's own, beneath a class's __init__. No traceback shows it.
  imports,          // The outermost of importlib's.
  helps_to_import,  // The rest of those.
  starts_thread,    // Thread._bootstrap
  runs_callback,    // asyncio's Handle._run
  runs_module,
};

// What a code object says, apart from any process.
struct Code {
  std::string name;
  std::string file;
  uint32_t first_line = 0;
  std::vector<uint8_t> line_table;
  std::vector<uint8_t> bytecode;  // Empty if it could not be read.
};

struct Function {
  Function(const Code& code, int minor);
  // The instruction that `unit` belongs to, if that is known.
  const Bytecode* instruction_at(uint32_t unit) const;

  std::shared_ptr<SiteFunction> named;
  Purpose purpose;
  LineTable lines;
  uint32_t units;  // 0 if that is not known.
  std::vector<Bytecode> instructions;
};

// The functions of all the processes that run one binary, so that workers share them.
class Functions {
 public:
  struct Operands {
    std::vector<std::string> names;
    std::vector<std::string> variables;
  };

  // A function with more instructions than `most_listed` has no body.
  Functions(const Opcodes& opcodes, int minor, size_t most_listed = 20'000)
      : opcodes_(opcodes), minor_(minor), most_listed_(most_listed) {}

  // `read_operands` is asked only for a function that is new, and may throw.
  std::shared_ptr<const Function> find(const Code& code, const std::function<Operands()>& read_operands);

 private:
  const Opcodes& opcodes_;
  const int minor_;
  const size_t most_listed_;
  absl::flat_hash_map<uint64_t, std::weak_ptr<const Function>> by_content_;
};

}  // namespace hotline::python
