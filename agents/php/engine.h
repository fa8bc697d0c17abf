#pragma once

// Between the agent, which fits any PHP, and engine.c, which is all that depends on PHP's headers. That is
// plain C with no library of its own, so that the compiler of any machine can build it for the PHP there.

#include <stdbool.h>  // NOLINT(modernize-deprecated-headers)
#include <stddef.h>   // NOLINT(modernize-deprecated-headers)
#include <stdint.h>   // NOLINT(modernize-deprecated-headers)

struct php_text {
  const char* data;
  size_t size;
};

// A zend_op_array.
struct php_function {
  struct php_text class_name;
  struct php_text name;
  struct php_text file;
  uint32_t start_line;
  uint32_t opline_count;
  void* oplines;
  const void* variable_names;
  bool checks_argument_types;
};

struct php_compilation {
  const void* script;  // Null if it failed.
  struct php_text path;
  bool is_file;  // Else it is evaluated code.
  bool is_cached;
  bool is_for_debugger;
  uint32_t other_options;
  // The sizes of the engine's tables beforehand.
  uint32_t earlier_functions;
  uint32_t earlier_classes;
};

struct php_visitor {
  void* context;
  // If it returns true, the function's jumps follow, and then the functions within it.
  bool (*function)(void* context, const struct php_function* function);
  void (*jump)(void* context, uint32_t from, uint32_t to);
};

// What the engine tells the agent. All but the first come on the thread that runs the script.
struct php_events {
  void (*started_up)(void);
  void (*before_request)(void);
  void (*after_request)(int exit_status);
  void (*compiled)(const struct php_compilation* compilation);
  // `change` is 1 if the instruction at `index` has thrown, or -1 if the next such call is not to count.
  void (*thrown)(const void* oplines, uint32_t opline_count, uint32_t index, int change);
  void (*in_script)(bool in_script);  // False while the script tries to become another program.
};

struct php_engine {
  const char* build_id;
  uint32_t version;  // 802 for 8.2.
  bool is_thread_safe;
  const void* near_handlers;
  // While PHP starts up. False if it has been done since PHP last did.
  bool (*watch_requests)(const struct php_events* events);
  void (*watch_compiler)(void);
  void (*watch_thread)(void);  // After that, for its exceptions.
  void (*visit_new_functions)(const struct php_compilation* compilation, const struct php_visitor* visitor);
  void (*visit_extensions)(void (*visit)(const char* name));
  const char* (*sapi_name)(void);
  int (*assertions)(void);
  struct php_text (*setting)(const char* name);
  // Tells the setting's owner, and leaves what ini_get() says.
  void (*turn_off)(const char* name);
};
