#pragma once

#include "runtimes/kit/fields.h"
#include "runtimes/kit/range.h"
#include "runtimes/kit/recognition.h"

// CRuby's structures on 64-bit Linux. File names are those of https://github.com/ruby/ruby. What is outside
// `Layout` is the same from v3_1_0 to v4.0.6.

namespace hotline::ruby {

using kit::FieldOf;
using kit::Range;
using Value = uint64_t;  // An object's address, or a small value with a tag.
using Id = uint64_t;     // The number of a name. It is never reused.

// include/ruby/internal/value_type.h, and internal/imemo.h for the VM's own kinds, in bits 12 to 15.
enum class Type : uint16_t {
  none = 0,
  a_class = 0x02,
  a_module = 0x03,
  string = 0x05,
  array = 0x07,
  data = 0x0c,
  internal = 0x1a,
  special_variables = 0x201a,
  method_entry = 0x601a,
  code = 0x701a,
};

inline Type type_of(uint64_t flags) {
  return static_cast<Type>(flags & (static_cast<Type>(flags & 0x1f) == Type::internal ? 0xf01f : 0x1f));
}

// The start of rb_execution_context_t, in vm_core.h. Each fiber has one. Values fill its stack from the
// start, and frames from the end.
struct Context {
  Address end() const { return stack + stack_words * sizeof(Value); }

  Address stack;
  uint64_t stack_words;
  Address frame;
  uint64_t unread[3];
  Address thread;
};

// The start of rb_control_frame_t, in vm_core.h.
struct ControlFrame {
  Address pc;
  Address sp;
  Address code;
  Value self;
  Address environment;
};

// The last three words of a frame's environment, which is known by the address of the third. It starts on
// the stack, and moves to the heap when a Proc or a Binding captures it. See vm_frame_env_flags in vm_core.h.
struct Environment {
  static constexpr int64_t kStart = -16;
  enum class Kind : uint32_t {
    method = 0x11110001,
    block = 0x22220001,
    class_body = 0x33330001,
    top = 0x44440001,
    c_function = 0x55550001,
    c_block = 0x66660001,
    eval = 0x77770001,
    rescue = 0x78880001,
    dummy = 0x79990001,
  };

  Kind kind() const { return static_cast<Kind>(flags & 0x7fff0001); }
  bool is_outermost() const { return (flags & 0x02) != 0; }
  bool was_called_from_c() const { return (flags & 0x20) != 0; }
  bool is_defined_method() const { return (flags & 0x40) != 0; }  // By define_method.
  bool is_of_c() const { return (flags & 0x80) != 0; }
  Address outer() const { return link & ~Address{3}; }

  Value holder;  // The method entry, or the special variables that point to it.
  uint64_t link;
  uint64_t flags;
};

// rb_callable_method_entry_t and rb_method_definition_t, in method.h.
struct MethodEntry {
  bool operator==(const MethodEntry&) const = default;
  uint64_t flags;
  Value defined_class;
  Address definition;
  Id called_name;
  Value owner;
};
struct MethodDefinition {
  enum class Kind : uint8_t { code = 0, c_function = 1, block = 4 };
  Kind kind() const { return static_cast<Kind>(bits & 0xf); }

  uint64_t bits;
  Address body;   // The code, or the C function.
  Address scope;  // Of a `def`: an rb_cref_t.
  uint64_t unread;
  Id name;
  uint64_t serial;  // No other definition ever has it.
};

// The start of rb_iseq_t and of rb_iseq_constant_body, in vm_core.h.
struct CodeObject {
  uint64_t flags;
  Value wrapper;
  Address body;
};
struct BodyStart {
  enum class Kind : uint32_t { top, method, block, class_body, rescue, ensure, eval, main, plain };

  Kind kind;
  uint32_t words;
  Address instructions;
  uint64_t parameters[6];
  Value paths;  // One string, or an array of the path as given and the real one, which eval lacks.
  Value base_label;
  Value label;
};
// Its `insns_info`.
struct LineTable {
  Address entries;  // iseq_insn_info_entry of iseq.h: 12 bytes that start with the line.
  Address unread;
  uint32_t count;
  Address ranks;
};

inline constexpr FieldOf<Address> kMainThread = 40;  // rb_vm_t's ractor.main_thread.
inline constexpr FieldOf<Address> kVmOfThread = 32;

// Where a class keeps its name, and a singleton class its object.
enum class ClassNames {
  in_table,   // As hidden variables, in an st_table.
  by_shape,   // As hidden variables, in slots that the class's shape lists.
  in_fields,  // In rb_classext_t.
};

struct Layout {
  kit::Version version;
  uint32_t frame_size;

  // rb_thread_t, in vm_core.h, and rb_native_thread, in thread_pthread.h.
  struct Thread {
    FieldOf<Address> context;
    FieldOf<Address> native;  // If 0, `pthread` lies in the thread itself.
    FieldOf<Address> pthread;
    FieldOf<Address> next_in_queue;    // For the GVL.
    FieldOf<Address> blocking_region;  // Null unless it has let go of the GVL. Its ThreadGroup follows.
    FieldOf<Value> name;
  } thread;

  // rb_iseq_constant_body, in vm_core.h.
  struct Body {
    bool is_first_line_tagged;
    FieldOf<int32_t> node;
    FieldOf<LineTable> lines;
    FieldOf<Address> locals;
    FieldOf<Address> outermost_code;  // local_iseq
    FieldOf<uint32_t> local_count;
  } body;

  // include/ruby/internal/fl_type.h and core/, and internal/class.h.
  struct Objects {
    uint64_t old_flags;
    uint64_t singleton_flag;
    bool has_small_slots;  // Then an embedded string's length is in its flags, and an array has at most 3.
    ClassNames class_names;
    FieldOf<Value> class_path;
    FieldOf<Value> attached;
  } objects;
};

// Each row holds up to the tag beside it.
// clang-format off
inline constexpr Layout kLayouts[] = {
  // version  frame  thread                           body                              objects
  {{3, 1},    64,    {40,  0, 80, 104, 168, 352},     {true,  96, 120, 152, 176, 240},  {0x60, 1 << 12, true,  ClassNames::in_table,    0,   0}},  // v3_1_7
  {{3, 2},    64,    {48, 40,  8,  56, 120, 304},     {false, 92, 112, 144, 168, 232},  {0x60, 1 << 12, false, ClassNames::by_shape,    0,   0}},  // v3_2_11
  {{3, 3},    56,    {48, 40, 16,  72, 248, 432},     {false, 92, 112, 144, 168, 232},  {0x20, 1 << 12, false, ClassNames::in_fields, 152, 128}},  // v3_3_12
  {{3, 4},    56,    {48, 40, 16,  72, 248, 448},     {false, 92, 112, 144, 168, 232},  {0x20, 1 << 13, false, ClassNames::in_fields, 152, 128}},  // v3_4_10
  {{4, 0},    56,    {48, 40, 16,  72, 256, 448},     {false, 92, 112, 144, 176, 240},  {0x20, 1 << 13, false, ClassNames::in_fields, 152, 136}},  // v4.0.5
  {{4, 0, 6}, 56,    {48, 40, 16,  72, 264, 456},     {false, 92, 112, 144, 176, 240},  {0x20, 1 << 13, false, ClassNames::in_fields, 152, 136}},  // v4.0.6
};
// clang-format on

}  // namespace hotline::ruby
