// All that depends on PHP's headers: finds the functions that each compilation makes.

#include <unordered_set>

#include "php/counter.h"

// After the standard library, whose names their macros would take.
extern "C" {
#include <php.h>
}
#include <SAPI.h>
#include <zend_extensions.h>

namespace hotline::php {
namespace {

static_assert(sizeof(zend_op) == sizeof(Opline));

// Never destroyed, and neither is this library unloaded.
ResultsFile* results = nullptr;
Counter* counter = nullptr;

std::string_view text_of(const zend_string* text) {
  return text != nullptr ? std::string_view(ZSTR_VAL(text), ZSTR_LEN(text)) : "";
}

// Visits the last `count` pointers that were added to a table.
template <typename T, typename Visit>
void for_newest(const HashTable& table, uint32_t count, Visit visit) {
  for (uint32_t index = table.nNumUsed; index-- > 0 && count > 0;) {
    const zval& value = table.arData[index].val;
    if (Z_TYPE(value) == IS_UNDEF) continue;
    visit(*static_cast<T*>(Z_PTR(value)));
    --count;
  }
}

std::vector<Jump> jumps_of(const zend_op_array& function) {
  std::vector<Jump> jumps;
  for (uint32_t index = 0; index < function.last; ++index) {
    const zend_op& op = function.opcodes[index];
    const auto add = [&](int32_t distance) { jumps.push_back({index, index + distance / int{sizeof op}}); };
    const uint32_t flags = zend_get_opcode_flags(op.opcode);
    const bool is_last_catch = op.opcode == ZEND_CATCH && (op.extended_value & ZEND_LAST_CATCH) != 0;
    if ((ZEND_VM_OP1_FLAGS(flags) & ZEND_VM_OP_MASK) == ZEND_VM_OP_JMP_ADDR) add(op.op1.jmp_offset);
    if ((ZEND_VM_OP2_FLAGS(flags) & ZEND_VM_OP_MASK) == ZEND_VM_OP_JMP_ADDR && !is_last_catch)
      add(op.op2.jmp_offset);
    if ((flags & ZEND_VM_EXT_MASK) == ZEND_VM_EXT_JMP_ADDR) add(op.extended_value);
    if (opcode_name(op.opcode).starts_with("ZEND_SWITCH_") || opcode_name(op.opcode) == "ZEND_MATCH") {
      zval* distance = nullptr;
      ZEND_HASH_FOREACH_VAL(Z_ARRVAL_P(RT_CONSTANT(&op, op.op2)), distance) { add(Z_LVAL_P(distance)); }
      ZEND_HASH_FOREACH_END();
    }
  }
  return jumps;
}

class NewFunctions {
 public:
  void add(const zend_op_array& function) {
    if (function.type == ZEND_INTERNAL_FUNCTION || function.last == 0) return;
    const std::span oplines(reinterpret_cast<Opline*>(function.opcodes), function.last);
    if (counter->is_counted(oplines.front()) || !seen_.insert(function.opcodes).second) return;
    const std::string_view class_name =
        function.scope != nullptr ? text_of(function.scope->name) : closure_scope_;
    const std::string_view file = text_of(function.filename);
    found_.push_back({.name = function_name(class_name, text_of(function.function_name), file),
                      .file = file,
                      .start_line = function.line_start,
                      .oplines = oplines,
                      .variable_names = function.vars,
                      .checks_argument_types = (function.fn_flags & ZEND_ACC_HAS_TYPE_HINTS) != 0,
                      .jumps = jumps_of(function)});
#if PHP_VERSION_ID >= 80100
    for (const zend_op_array* inner : std::span(function.dynamic_func_defs, function.num_dynamic_func_defs)) {
      // A closure learns its class only when it is made.
      closure_scope_ = (inner->fn_flags & ZEND_ACC_CLOSURE) != 0 ? class_name : "";
      add(*inner);
    }
    closure_scope_ = "";
#endif
  }

  void add(const zend_class_entry& type) {
    if (type.type != ZEND_USER_CLASS) return;
    for_newest<zend_op_array>(type.function_table, UINT32_MAX,
                              [&](const zend_op_array& method) { add(method); });
#if PHP_VERSION_ID >= 80400
    for_newest<zend_property_info>(type.properties_info, UINT32_MAX, [&](const zend_property_info& property) {
      for (const zend_function* hook :
           std::span(property.hooks, property.hooks != nullptr ? ZEND_PROPERTY_HOOK_COUNT : 0)) {
        if (hook != nullptr) add(hook->op_array);
      }
    });
#endif
  }

  template <typename T>
  void add_since(const HashTable& table, uint32_t earlier_size) {
    for_newest<T>(table, table.nNumOfElements - std::min(earlier_size, table.nNumOfElements),
                  [&](const T& each) { add(each); });
  }

  const std::vector<CompiledFunction>& found() const { return found_; }

 private:
  std::vector<CompiledFunction> found_;
  std::unordered_set<const zend_op*> seen_;
  std::string_view closure_scope_;
};

void count_new_functions(const zend_op_array* script, uint32_t earlier_functions, uint32_t earlier_classes) {
  NewFunctions functions;
  if (script != nullptr) {
    counter->on_script(text_of(script->filename));
    functions.add(*script);
  }
  functions.add_since<zend_op_array>(*CG(function_table), earlier_functions);
  functions.add_since<zend_class_entry>(*CG(class_table), earlier_classes);
  counter->count(functions.found());
}

bool uses_opcache = false;

// Extensions set the compiler's options as a request starts, so they are known only now. eval has its own.
void note_compiler_options() {
  static bool noted = false;
  if (std::exchange(noted, true)) return;
  constexpr uint32_t kForDebuggers = ZEND_COMPILE_EXTENDED_STMT | ZEND_COMPILE_EXTENDED_FCALL;
  const uint32_t options = CG(compiler_options);
  results->setting("PHP's instructions for a debugger, such as Xdebug",
                   (options & kForDebuggers) != 0 ? "on" : "off");
  results->setting("PHP's other compiler options", fmt::format("{:#x}", options & ~kForDebuggers));
}

// What opcache has stored has no count of references.
void note_if_unoptimised(const zend_op_array* script) {
  static bool noted = false;
  if (uses_opcache && script != nullptr && script->refcount != nullptr && !std::exchange(noted, true)) {
    results->setting("files that opcache left alone, as for 2 s after a change", "some");
  }
}

// Preloaded functions were compiled before we watched.
bool swept_everything = false;

template <typename Compiler>
struct Watch;

// Holds nothing with a destructor: a fatal error leaves by longjmp.
template <typename... Arguments>
struct Watch<zend_op_array* (*)(Arguments...)> {
  static inline zend_op_array* (*original)(Arguments...);

  static zend_op_array* compile(Arguments... arguments) {
    const bool swept = std::exchange(swept_everything, true);
    const uint32_t functions = swept ? CG(function_table)->nNumOfElements : 0;
    const uint32_t classes = swept ? CG(class_table)->nNumOfElements : 0;
    constexpr bool kCompilesFiles = std::is_same_v<decltype(original), decltype(zend_compile_file)>;
    if (kCompilesFiles) note_compiler_options();
    zend_op_array* script = original(arguments...);
    if (kCompilesFiles) note_if_unoptimised(script);
    count_new_functions(script, functions, classes);
    return script;
  }
};

template <typename Compiler>
void watch(Compiler& compiler) {
  Watch<Compiler>::original = std::exchange(compiler, Watch<Compiler>::compile);
}

// Null if there is none.
zend_ini_entry* find_setting(std::string_view name) {
  return static_cast<zend_ini_entry*>(zend_hash_str_find_ptr(EG(ini_directives), name.data(), name.size()));
}

std::string_view setting(std::string_view name) {
  const zend_ini_entry* entry = find_setting(name);
  return entry != nullptr ? text_of(entry->value) : "";
}

// The ini parser has turned "Off" and its like into nothing.
bool is_on(std::string_view name) { return !setting(name).empty() && setting(name) != "0"; }

// A missing extension is often made up for in PHP, which counts. These two have settings of their own.
void note_extensions() {
  for_newest<zend_module_entry>(module_registry, UINT32_MAX, [](const zend_module_entry& module) {
    const std::string_view name = module.name;
    if (name != "xdebug" && name != "Zend OPcache") results->setting("PHP's extensions", name);
  });
}

void note_settings() {
  const bool is_command_line = std::string_view(sapi_module.name) == "cli";
  uses_opcache = is_on("opcache.enable") && (!is_command_line || is_on("opcache.enable_cli"));
  const std::string version = fmt::format("{}.{}", PHP_MAJOR_VERSION, PHP_MINOR_VERSION);
  const std::string level = fmt::format("optimization_level {}", setting("opcache.optimization_level"));
  results->note(fmt::format(
      "PHP {} ran {}.", version,
      uses_opcache ? fmt::format("with opcache, at {}, and without its JIT", level) : "without opcache"));
  results->setting("PHP's version", version);
  results->setting("opcache", uses_opcache ? level : "off");
  results->setting("zend.assertions", std::to_string(EG(assertions)));
  note_extensions();
  if (PHP_VERSION_ID >= 80500)
    results->note("Closures in constant expressions, if there are any, are left out.");
  if (uses_opcache && is_on("opcache.preload")) {
    results->note("Not counted: what ran while opcache was preloading.");
    results->setting("opcache.preload", "on");
  }
}

zif_handler plain_exec = nullptr;

// A script that becomes another program has not been cut off.
void ZEND_FASTCALL exec_program(INTERNAL_FUNCTION_PARAMETERS) {
  counter->set_in_script(false);
  plain_exec(execute_data, return_value);
  counter->set_in_script(true);
}

void watch_exec() {
  auto* exec =
      static_cast<zend_function*>(zend_hash_str_find_ptr(CG(function_table), ZEND_STRL("pcntl_exec")));
  if (exec != nullptr && exec->type == ZEND_INTERNAL_FUNCTION)
    plain_exec = std::exchange(exec->internal_function.handler, exec_program);
}

decltype(sapi_module.activate) earlier_activate = nullptr;
decltype(sapi_module.deactivate) earlier_deactivate = nullptr;

// Only at the first request is opcache surely in place. What it gives us is final; what it gets is not.
int on_request() {
  static bool watching = false;
  if (!std::exchange(watching, true)) {
    watch(zend_compile_file);
    watch(zend_compile_string);
    watch_exec();
    note_settings();
  }
  counter->set_in_script(true);
  return earlier_activate != nullptr ? earlier_activate() : SUCCESS;
}

int after_request() {
  counter->set_in_script(false);
  return earlier_deactivate != nullptr ? earlier_deactivate() : SUCCESS;
}

// Tells the setting's owner, and leaves what ini_get() says.
void turn_off(std::string_view name) {
  zend_ini_entry* entry = find_setting(name);
  if (entry == nullptr || entry->on_modify == nullptr) return;
  entry->on_modify(entry, ZSTR_CHAR(uint8_t{'0'}), entry->mh_arg1, entry->mh_arg2, entry->mh_arg3,
                   ZEND_INI_STAGE_STARTUP);
}

decltype(zend_post_startup_cb) earlier_post_startup = nullptr;

// Opcache acts on its settings after this, whichever of us was loaded first.
auto after_startup() -> decltype(zend_post_startup_cb()) {
  turn_off("opcache.jit_buffer_size");
  turn_off("opcache.protect_memory");
  return earlier_post_startup != nullptr ? earlier_post_startup() : SUCCESS;
}

void start(const char* folder) {
  results = new ResultsFile(folder);
  try {
    counter = new Counter(*results, reinterpret_cast<const void*>(execute_ex));
  } catch (const std::exception& error) {
    results->leave_out(error.what(), fmt::format("process {}", getpid()));
    return;
  }
  pthread_atfork(nullptr, nullptr, [] { counter->after_fork(); });
  earlier_post_startup = std::exchange(zend_post_startup_cb, after_startup);
  earlier_activate = std::exchange(sapi_module.activate, on_request);
  earlier_deactivate = std::exchange(sapi_module.deactivate, after_request);
  on_exit([](int status, void*) { counter->on_exit(status); }, nullptr);
}

}  // namespace
}  // namespace hotline::php

// False if this library does not fit that build of PHP.
extern "C" [[gnu::visibility("default")]] bool hotline_start_counting(const char* build_id,
                                                                      const char* folder) {
  if (std::string_view(build_id) != ZEND_EXTENSION_BUILD_ID) return false;
  try {
    if (hotline::php::results == nullptr) hotline::php::start(folder);
  } catch (const std::exception&) {
    // Standard error is the program's. `hotline count` finds that this PHP gave no results.
  }
  return true;
}
