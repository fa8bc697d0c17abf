#pragma once

#include <span>

#include "base/address.h"

// PHP's structures. scripts/php_tables.py reads what differs between versions from their headers, and
// asserts that the rest does not.

namespace hotline::php {

struct Layout {
  uint32_t version;  // 802 for 8.2.
  uint32_t module_api;
  // zend_executor_globals, in Zend/zend_globals.h.
  uint32_t vm_stack_top;
  uint32_t vm_stack;
  uint32_t current_frame;
  uint32_t opline_before_exception;
  uint32_t exception_opline;
  uint32_t in_request;
  // zend_op_array, in Zend/zend_compile.h.
  uint32_t variable_names;
  uint32_t opline_count;
  uint32_t oplines;
  uint32_t file;
  uint32_t start_line;
  uint32_t end_line;
  // zend_generator, in Zend/zend_generators.h.
  uint32_t generator_frame;
  uint32_t generator_delegate;
  uint32_t generator_placeholder;
  // sapi_globals_struct, in main/SAPI.h.
  uint32_t server_context;
  uint32_t request_method;
  uint32_t request_uri;

  constexpr uint32_t function_size() const { return end_line + 4; }
};

inline constexpr Layout kLayouts[] = {
#include "runtimes/php/layouts.inc"
};

// The start of zend_execute_data.
struct CallFrame {
  static constexpr uint32_t kRunsFile = 1 << 16;  // Or evaluated code.
  static constexpr uint32_t kCalledFromC = 1 << 17;
  static constexpr uint32_t kRunsClosure = 1 << 22;

  Address opline = 0;  // Saved at calls and where an error may arise: often old in the running frame.
  Address pending_call = 0;
  Address return_value = 0;
  Address function = 0;
  Address object = 0;
  uint32_t call_info = 0;
  uint32_t argument_count = 0;
  Address caller = 0;
};
static_assert(sizeof(CallFrame) == 56);

// The start of zend_function.
struct FunctionStart {
  enum Type : uint8_t { builtin = 1, user = 2, evaluated = 4 };
  static constexpr uint32_t kTrampoline = 1 << 18;  // Stands in for a method that __call will handle.

  Type type{};
  uint32_t flags = 0;
  Address name = 0;
  Address scope = 0;
};
static_assert(sizeof(FunctionStart) == 24);

inline constexpr uint32_t kClassNameOffset = 8;

// A stretch of addresses, of any one kind.
struct Range {
  uint64_t start = 0;
  uint64_t size = 0;

  bool contains(uint64_t address) const { return address - start < size; }
};

}  // namespace hotline::php
