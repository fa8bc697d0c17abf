// Nothing here may need a destructor: a fatal error leaves by longjmp.

#include "engine.h"

// clang-format off
#include <php.h>
#include <SAPI.h>
#include <zend_extensions.h>
#include <zend_vm.h>
// clang-format on

_Static_assert(sizeof(zend_op) == 32, "as Opline has it");

static const struct php_events* events;

static struct php_text text_of(const zend_string* text) {
  return text != NULL ? (struct php_text){ZSTR_VAL(text), ZSTR_LEN(text)} : (struct php_text){"", 0};
}

static void visit_jumps(const zend_op_array* function, uint32_t index, const struct php_visitor* visitor) {
#define JUMP(distance) visitor->jump(visitor->context, index, index + (int32_t)(distance) / (int)sizeof *op)
  const zend_op* op = &function->opcodes[index];
  const uint32_t flags = zend_get_opcode_flags(op->opcode);
  const bool is_last_catch = op->opcode == ZEND_CATCH && (op->extended_value & ZEND_LAST_CATCH) != 0;
  if ((ZEND_VM_OP1_FLAGS(flags) & ZEND_VM_OP_MASK) == ZEND_VM_OP_JMP_ADDR) JUMP(op->op1.jmp_offset);
  if ((ZEND_VM_OP2_FLAGS(flags) & ZEND_VM_OP_MASK) == ZEND_VM_OP_JMP_ADDR && !is_last_catch)
    JUMP(op->op2.jmp_offset);
  if ((flags & ZEND_VM_EXT_MASK) == ZEND_VM_EXT_JMP_ADDR) JUMP(op->extended_value);
  bool has_table = op->opcode == ZEND_SWITCH_LONG || op->opcode == ZEND_SWITCH_STRING;
#if PHP_VERSION_ID >= 80000
  has_table |= op->opcode == ZEND_MATCH;
#endif
  if (!has_table) return;
  zval* distance = NULL;
  ZEND_HASH_FOREACH_VAL(Z_ARRVAL_P(RT_CONSTANT(op, op->op2)), distance) { JUMP(Z_LVAL_P(distance)); }
  ZEND_HASH_FOREACH_END();
}

// A closure learns its class only when it is made, so it takes that of the function around it.
static void visit_function(const zend_op_array* function, const zend_class_entry* outer_scope,
                           const struct php_visitor* visitor) {
  if (function->type == ZEND_INTERNAL_FUNCTION || function->last == 0) return;
  const zend_class_entry* scope = function->scope != NULL ? function->scope : outer_scope;
  const struct php_function found = {
      .class_name = text_of(scope != NULL ? scope->name : NULL),
      .name = text_of(function->function_name),
      .file = text_of(function->filename),
      .start_line = function->line_start,
      .opline_count = function->last,
      .oplines = function->opcodes,
      .variable_names = function->vars,
      .checks_argument_types = (function->fn_flags & ZEND_ACC_HAS_TYPE_HINTS) != 0};
  if (!visitor->function(visitor->context, &found)) return;
  for (uint32_t index = 0; index < function->last; ++index) visit_jumps(function, index, visitor);
#if PHP_VERSION_ID >= 80100
  for (uint32_t index = 0; index < function->num_dynamic_func_defs; ++index) {
    const zend_op_array* inner = function->dynamic_func_defs[index];
    visit_function(inner, (inner->fn_flags & ZEND_ACC_CLOSURE) != 0 ? scope : NULL, visitor);
  }
#endif
}

// Visits the pointers that were added to a table since it had `earlier_size`, the newest first.
static void visit_since(const HashTable* table, uint32_t earlier_size,
                        void (*visit)(const void*, const struct php_visitor*),
                        const struct php_visitor* visitor) {
  for (uint32_t index = table->nNumUsed, left = table->nNumOfElements; index-- > 0 && left > earlier_size;) {
    const zval* value = &table->arData[index].val;
    if (Z_TYPE_P(value) == IS_UNDEF) continue;
    visit(Z_PTR_P(value), visitor);
    --left;
  }
}

static void visit_named_function(const void* function, const struct php_visitor* visitor) {
  visit_function(function, NULL, visitor);
}

#if PHP_VERSION_ID >= 80400
static void visit_hooks(const void* property, const struct php_visitor* visitor) {
  zend_function* const* hooks = ((const zend_property_info*)property)->hooks;
  for (int index = 0; hooks != NULL && index < ZEND_PROPERTY_HOOK_COUNT; ++index) {
    if (hooks[index] != NULL) visit_named_function(hooks[index], visitor);
  }
}
#endif

static void visit_class(const void* entry, const struct php_visitor* visitor) {
  const zend_class_entry* type = entry;
  if (type->type != ZEND_USER_CLASS) return;
  visit_since(&type->function_table, 0, visit_named_function, visitor);
#if PHP_VERSION_ID >= 80400
  visit_since(&type->properties_info, 0, visit_hooks, visitor);
#endif
}

static void visit_new_functions(const struct php_compilation* compilation,
                                const struct php_visitor* visitor) {
  if (compilation->script != NULL) visit_function(compilation->script, NULL, visitor);
  visit_since(CG(function_table), compilation->earlier_functions, visit_named_function, visitor);
  visit_since(CG(class_table), compilation->earlier_classes, visit_class, visitor);
}

static struct php_compilation before_compiling(bool is_file) {
  const uint32_t for_debuggers = ZEND_COMPILE_EXTENDED_STMT | ZEND_COMPILE_EXTENDED_FCALL;
  return (struct php_compilation){.is_file = is_file,
                                  .is_for_debugger = (CG(compiler_options) & for_debuggers) != 0,
                                  .other_options = CG(compiler_options) & ~for_debuggers,
                                  .earlier_functions = CG(function_table)->nNumOfElements,
                                  .earlier_classes = CG(class_table)->nNumOfElements};
}

static zend_op_array* after_compiling(struct php_compilation* compilation, zend_op_array* script) {
  compilation->script = script;
  compilation->path = text_of(script != NULL ? script->filename : NULL);
  // What opcache has stored has no count of references.
  compilation->is_cached = script != NULL && script->refcount == NULL;
  events->compiled(compilation);
  return script;
}

static __typeof__(zend_compile_file) plain_compile_file;
static __typeof__(zend_compile_string) plain_compile_string;

static zend_op_array* watched_compile_file(zend_file_handle* file, int type) {
  struct php_compilation compilation = before_compiling(true);
  return after_compiling(&compilation, plain_compile_file(file, type));
}

#if PHP_VERSION_ID >= 80200
static zend_op_array* watched_compile_string(zend_string* source, const char* name,
                                             zend_compile_position at) {
  struct php_compilation compilation = before_compiling(false);
  return after_compiling(&compilation, plain_compile_string(source, name, at));
}
#else
#if PHP_VERSION_ID >= 80000
static zend_op_array* watched_compile_string(zend_string* source, const char* name) {
#else
static zend_op_array* watched_compile_string(zval* source, char* name) {
#endif
  struct php_compilation compilation = before_compiling(false);
  return after_compiling(&compilation, plain_compile_string(source, name));
}
#endif

static zif_handler plain_exec;

static void ZEND_FASTCALL watched_exec(INTERNAL_FUNCTION_PARAMETERS) {
  events->in_script(false);
  plain_exec(execute_data, return_value);
  events->in_script(true);
}

static user_opcode_handler_t plain_handle_exception;
static __typeof__(zend_interrupt_function) plain_interrupt;

static void tell_of_exception(const zend_execute_data* frame, int change) {
  if (frame == NULL || frame->func == NULL || !ZEND_USER_CODE(frame->func->type)) return;
  const zend_op_array* function = &frame->func->op_array;
  const size_t index = (size_t)(EG(opline_before_exception) - function->opcodes);
  if (index < function->last) events->thrown(function->opcodes, function->last, (uint32_t)index, change);
}

// It runs once in each frame that an exception reaches.
static int watched_handle_exception(zend_execute_data* frame) {
  tell_of_exception(frame, 1);
  return plain_handle_exception != NULL ? plain_handle_exception(frame) : ZEND_USER_OPCODE_DISPATCH;
}

// What a signal's handler throws is laid to an instruction that has not begun.
static void watched_interrupt(zend_execute_data* frame) {
  const bool was_thrown = EG(exception) != NULL;
  plain_interrupt(frame);
  if (!was_thrown && EG(exception) != NULL) tell_of_exception(frame, -1);
}

static void watch_thread(void) {
  for (size_t index = 0; index < sizeof EG(exception_op) / sizeof(zend_op); ++index)
    zend_vm_set_opcode_handler(&EG(exception_op)[index]);
}

#define REPLACE(hook, earlier, ours) ((earlier) = (hook), (hook) = (ours))

static void watch_compiler(void) {
  REPLACE(zend_compile_file, plain_compile_file, watched_compile_file);
  REPLACE(zend_compile_string, plain_compile_string, watched_compile_string);
  if (zend_get_user_opcode_handler(ZEND_HANDLE_EXCEPTION) != watched_handle_exception)
    plain_handle_exception = zend_get_user_opcode_handler(ZEND_HANDLE_EXCEPTION);
  zend_set_user_opcode_handler(ZEND_HANDLE_EXCEPTION, watched_handle_exception);
  if (zend_interrupt_function != NULL && zend_interrupt_function != watched_interrupt)
    REPLACE(zend_interrupt_function, plain_interrupt, watched_interrupt);
  zend_function* exec = zend_hash_str_find_ptr(CG(function_table), ZEND_STRL("pcntl_exec"));
  if (exec != NULL && exec->type == ZEND_INTERNAL_FUNCTION)
    REPLACE(exec->internal_function.handler, plain_exec, watched_exec);
}

static __typeof__(zend_post_startup_cb) earlier_post_startup;
static __typeof__(sapi_module.activate) earlier_activate;
static __typeof__(sapi_module.deactivate) earlier_deactivate;

static __typeof__(zend_post_startup_cb()) post_startup(void) {
  events->started_up();
  return earlier_post_startup != NULL ? earlier_post_startup() : SUCCESS;
}

static int activate(void) {
  events->before_request();
  return earlier_activate != NULL ? earlier_activate() : SUCCESS;
}

static int deactivate(void) {
  events->after_request(EG(exit_status));
  return earlier_deactivate != NULL ? earlier_deactivate() : SUCCESS;
}

static bool watch_requests(const struct php_events* wanted) {
  if (sapi_module.activate == activate) return false;
  events = wanted;
  REPLACE(zend_post_startup_cb, earlier_post_startup, post_startup);
  REPLACE(sapi_module.activate, earlier_activate, activate);
  REPLACE(sapi_module.deactivate, earlier_deactivate, deactivate);
  return true;
}

static void visit_extensions(void (*visit)(const char* name)) {
  const zend_module_entry* module = NULL;
  ZEND_HASH_FOREACH_PTR(&module_registry, module) { visit(module->name); }
  ZEND_HASH_FOREACH_END();
}

static const char* sapi_name(void) { return sapi_module.name; }

static int assertions(void) { return (int)EG(assertions); }

static zend_ini_entry* find_setting(const char* name) {
  return zend_hash_str_find_ptr(EG(ini_directives), name, strlen(name));
}

static struct php_text setting(const char* name) {
  const zend_ini_entry* entry = find_setting(name);
  return text_of(entry != NULL ? entry->value : NULL);
}

static void turn_off(const char* name) {
  zend_ini_entry* entry = find_setting(name);
  if (entry == NULL || entry->on_modify == NULL) return;
  entry->on_modify(entry, ZSTR_CHAR((unsigned char)'0'), entry->mh_arg1, entry->mh_arg2, entry->mh_arg3,
                   ZEND_INI_STAGE_STARTUP);
}

__attribute__((visibility("default")))
const struct php_engine hotline_php_engine = {.build_id = ZEND_EXTENSION_BUILD_ID,
                                              .version = PHP_VERSION_ID / 100,
                                              .is_thread_safe = USING_ZTS,
                                              .near_handlers = (const void*)execute_ex,
                                              .watch_requests = watch_requests,
                                              .watch_compiler = watch_compiler,
                                              .watch_thread = watch_thread,
                                              .visit_new_functions = visit_new_functions,
                                              .visit_extensions = visit_extensions,
                                              .sapi_name = sapi_name,
                                              .assertions = assertions,
                                              .setting = setting,
                                              .turn_off = turn_off};
