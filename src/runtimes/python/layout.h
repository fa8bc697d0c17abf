#pragma once

#include <array>

#include "profile/profile.h"
#include "runtimes/kit/field_of.h"
#include "runtimes/kit/recognition.h"

namespace hotline::python {

inline constexpr RuntimeKind kRuntime{8};

using Pointer = kit::FieldOf<Address>;

// Where one version of CPython keeps what is read. scripts/python_tables.py writes the rows, and names the
// member behind each field. One that a version lacks is 0.
struct Layout {
  // PyInterpreterState is large and private, so a patch release may move these.
  struct Interpreter {
    uint32_t next;
    uint32_t threads;
    uint32_t gil;
    uint32_t collector;
    uint32_t collecting;  // Within the collector.
  };
  struct Published {
    uint32_t place;  // In _Py_DebugOffsets.
    uint32_t expected;
  };

  int minor() const { return version.minor; }
  // From 3.12 each call of the interpreter starts with a frame on the C stack, which runs none of the
  // program.
  bool has_entry_frames() const { return minor() >= 12; }
  uint32_t frame_size() const { return owner != 0 ? owner.end() : position + sizeof(int32_t); }
  uint32_t code_size() const { return line_table.end(); }
  // The part of a code object that every sample copies.
  uint32_t identity_start() const { return code_version != 0 ? flags.offset : 0; }
  uint32_t identity_size() const {
    return (code_version != 0 ? code_version.end() : code_size()) - identity_start();
  }

  kit::Version version;
  bool is_free_threaded;

  // object.h
  Pointer type;
  kit::FieldOf<uint64_t> size;
  kit::FieldOf<uint32_t> local_references;
  kit::FieldOf<int64_t> shared_references;

  // internal/pycore_runtime.h, pycore_interp.h and pycore_gil.h
  Pointer interpreters;
  Pointer main_thread;
  uint32_t runtime_gil;
  Interpreter interpreter;
  Pointer gil_holder;
  kit::FieldOf<int32_t> gil_locked;
  uint32_t gil_size;

  // cpython/pystate.h
  Pointer previous_thread;
  Pointer next_thread;
  Pointer thread_interpreter;
  kit::FieldOf<int32_t> thread_status;
  Pointer thread_id;
  Pointer thread_frame;
  Pointer base_frame;
  Pointer c_frame;
  Pointer stack_chunk;
  Pointer stack_top;
  Pointer c_frame_caller;
  Pointer c_frame_frame;

  // internal/pycore_frame.h; in 3.10 cpython/frameobject.h
  Pointer caller;
  Pointer code;
  uint32_t position;  // A pointer to an instruction; in 3.10 its index, in 32 bits.
  kit::FieldOf<uint32_t> bytecode_copy;
  kit::FieldOf<uint8_t> owner;
  Pointer locals;

  // cpython/code.h
  kit::FieldOf<uint32_t> flags;
  kit::FieldOf<uint32_t> first_line;
  kit::FieldOf<uint32_t> code_version;
  Pointer name;
  Pointer file;
  Pointer line_table;
  Pointer names;
  Pointer variable_names;
  Pointer executors;
  Pointer bytecode_copies;
  uint32_t bytecode;  // The instructions themselves; in 3.10 a pointer to bytes.

  // The other objects' headers.
  kit::FieldOf<uint64_t> text_length;
  kit::FieldOf<uint32_t> text_state;
  uint32_t text_kind_bit;
  uint32_t ascii_text;
  uint32_t wide_text;
  uint32_t bytes;
  uint32_t tuple_items;
  kit::FieldOf<uint32_t> digits;
  Pointer bound_self;
  Pointer type_name;
  kit::FieldOf<uint64_t> type_size;
  Pointer type_base;
  kit::FieldOf<int64_t> type_dict_offset;
  Pointer type_keys;
  Pointer dict_keys;
  Pointer dict_values;
  uint32_t keys_size;
  kit::FieldOf<uint8_t> keys_kind;
  kit::FieldOf<uint64_t> keys_count;
  uint32_t keys_indices;
  uint32_t first_value;
  uint32_t managed_dict;  // How far before an object.

  // Modules/_asynciomodule.c and asyncio's Handle, up to 3.13.
  Pointer handle_callback;
  Pointer step_task;
  Pointer task_name;

  // From 3.13, where the VM tells these offsets itself.
  Interpreter published_interpreter;
  std::array<Published, 24> published;
};

// Include/internal/pycore_stackref.h: from 3.14 a frame's references have flags in these bits.
inline constexpr Address kReferenceMask = ~Address{3};
// Of `_frameowner`: from this one on, a frame is the interpreter's own.
inline constexpr uint8_t kOwnedByInterpreter = 3;
// CO_OPTIMIZED, which the code of a module or a class lacks.
inline constexpr uint32_t kIsFunction = 1;

}  // namespace hotline::python
