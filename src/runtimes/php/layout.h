#pragma once

#include <algorithm>

#include "runtimes/kit/fields.h"
#include "runtimes/kit/range.h"
#include "runtimes/php/opcodes/opcodes.h"

// PHP's structures. scripts/php_tables.py reads what differs between versions from their headers, and
// asserts that the rest does not; layouts.inc names the releases.

namespace hotline::php {

using kit::Range;

struct Layout {
  uint32_t version;  // 802 for 8.2.
  uint32_t module_api;
  // zend_executor_globals, in Zend/zend_globals.h.
  kit::FieldOf<Address> vm_stack_top;
  kit::FieldOf<Address> vm_stack;
  kit::FieldOf<Address> current_frame;
  kit::FieldOf<Address> opline_before_exception;
  kit::FieldOf<std::array<Opline, 3>> exception_opline;
  kit::FieldOf<uint8_t> in_request;
  // zend_op_array, in Zend/zend_compile.h.
  kit::FieldOf<Address> variable_names;
  kit::FieldOf<uint32_t> opline_count;
  kit::FieldOf<Address> oplines;
  kit::FieldOf<Address> file;
  kit::FieldOf<uint32_t> start_line;
  kit::FieldOf<uint32_t> end_line;
  // zend_generator, in Zend/zend_generators.h.
  kit::FieldOf<Address> generator_frame;
  kit::FieldOf<Address> generator_delegate;
  uint32_t generator_placeholder;
  // sapi_globals_struct, in main/SAPI.h.
  kit::FieldOf<Address> server_context;
  kit::FieldOf<Address> request_method;
  kit::FieldOf<Address> request_uri;

  constexpr uint32_t function_size() const { return end_line.end(); }
};

inline constexpr Layout kLayouts[] = {
#include "runtimes/php/layouts.inc"
};
inline constexpr size_t kLargestFunctionSize =
    std::ranges::max(kLayouts, {}, &Layout::function_size).function_size();

// The start of zend_execute_data, in Zend/zend_compile.h.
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

// The start of zend_function, in Zend/zend_compile.h.
struct FunctionStart {
  enum Type : uint8_t { builtin = 1, user = 2, evaluated = 4 };
  static constexpr uint32_t kTrampoline = 1 << 18;  // Stands in for a method that __call will handle.

  Type type{};
  uint32_t flags = 0;
  Address name = 0;
  Address scope = 0;

  bool is_trampoline() const { return type == user && (flags & kTrampoline) != 0; }
};
static_assert(sizeof(FunctionStart) == 24);

inline constexpr kit::FieldOf<Address> kClassName = 8;       // zend_class_entry::name, in Zend/zend.h.
inline constexpr kit::FieldOf<uint64_t> kRequestTime = 440;  // sapi_globals_struct::global_request_time.

// A zend_function, with the members of zend_op_array if it is a user's.
struct FunctionHeader : FunctionStart {
  // Nothing unless it is well formed.
  static std::optional<FunctionHeader> read(const Memory& memory, const Layout& layout, Address function);

  bool is_named_user_function() const { return type == user && name != 0 && !is_trampoline(); }
  Range opline_range() const { return {oplines, uint64_t{opline_count} * sizeof(Opline)}; }

  Address file = 0;
  Address oplines = 0;
  Address variable_names = 0;
  uint32_t opline_count = 0;
  uint32_t start_line = 0;
  uint32_t end_line = 0;
};

}  // namespace hotline::php
