#pragma once

#include "runtimes/hotspot/vm/vm_structs.h"

// Where one build of libjvm.so keeps what we read: each structure takes its fields from the VM's own
// tables, under every name that they have had. Static members are fields of the library.

namespace hotline::hotspot {

// share/memory/heap.hpp
struct CodeHeapLayout {
  explicit CodeHeapLayout(const VmStructs& vm);

  Field only_heap, heaps, list_length, list_items;
  Field memory, segment_map, log2_segment_size;
  Field reserved_start, reserved_end, committed_end;  // Of those two spaces.
  Field block_segments, block_is_used;
  uint32_t block_size;
};

// share/code/codeBlob.hpp and nmethod.hpp. A position is an address, or if narrower an offset in the blob.
struct BlobLayout {
  explicit BlobLayout(const VmStructs& vm);

  Field name, kind, frame_words, code_start, code_end;
  Field method, compile_id, level, deopt_handler;
  Field deopt_method_handle_handler;  // Until JDK 26.
  Field original_pc_offset;
  Field pc_records, scopes, oop_maps, oop_map_count;
  // Debug information lies in the blob. From JDK 23 most is in an allocation of its own, and from 25
  // the metadata is in another. From 26 a count follows the scopes, where none of them leads.
  Field size, metadata, dependencies;
  Field immutable_data, immutable_size, mutable_data, mutable_size, relocation_size;
  Field record_pc, record_scope;
  uint32_t record_size;
};

// share/interpreter/interpreter.hpp and share/code/stubs.hpp
struct InterpreterLayout {
  explicit InterpreterLayout(const VmStructs& vm);

  Field queue, queue_start, queue_size;
  Field codelet_size, codelet_name, codelet_bytecode;
};

// share/oops/method.hpp and constMethod.hpp
struct MethodLayout {
  explicit MethodLayout(const VmStructs& vm);

  Field const_method, code, constants, words, flags, code_size, name_index, signature_index;
  uint32_t header_size;  // Of a ConstMethod; bytecode follows it.
};

// share/oops/instanceKlass.hpp, symbol.hpp and method.hpp
struct ClassLayout {
  explicit ClassLayout(const VmStructs& vm);

  Field name, super, constants, methods, source_file_index;
  Field field_table, field_count, field_stream;
  Field mirror, class_in_mirror;  // Its java.lang.Class; and a variable, the offset of the way back.
  bool mirror_is_handle;
  Field instance_size, loader, next_of_loader, first_of_loader, object_class;
  Field symbol_length, symbol_text;
  Field breakpoints, breakpoint_next, breakpoint_index, breakpoint_name, breakpoint_signature,
      breakpoint_opcode;
};

// share/oops/constantPool.hpp and cpCache.hpp
struct ConstantPoolLayout {
  // Where the interpreter's own operands lead back to constants.
  struct Entries {
    Field array;  // Absent while such entries simply follow the cache's header.
    Field constant;
    uint32_t size;
  };

  explicit ConstantPoolLayout(const VmStructs& vm);

  Field holder, tags, cache, source_file_index;
  Field references, cache_references;
  bool class_slots_hold_indexes;
  uint32_t header_size, cache_header_size;
  Entries fields, methods, call_sites;
};

// share/runtime/javaThread.hpp, javaFrameAnchor.hpp and threadSMR.hpp
struct ThreadLayout {
  explicit ThreadLayout(const VmStructs& vm);

  Field first, next;
  Field list, list_length, list_items;
  Field os_thread, id, object, anchor;
  bool object_is_handle;
  Field anchor_sp, anchor_pc, anchor_fp, call_wrapper_anchor;
  Field mounted;  // The virtual thread, from JDK 19.
  Field allocated_bytes;
  uint32_t size;
  Field own_name;  // Of a thread that is the VM's, and not Java's.
};

// share/runtime/objectMonitor.hpp and lockStack.hpp. Without these there are still stacks, so all may be
// absent.
struct LockLayout {
  // Where ZGC has the colours of references that it has yet to bring up to date (share/gc/z/vmStructs_z.hpp).
  struct Colours {
    Field globals, stale;
  };

  explicit LockLayout(const VmStructs& vm);

  Field pending_monitor, owner_id, stack_base, stack_size, lock_stack;  // Of a thread.
  Field lock_stack_top, lock_stack_base;
  Field object, owner, stack_locker;  // Of a monitor.
  Colours colours[2];                 // The second is for JDK 21 to 23 without ZGenerational.
};

// share/oops/compressedOops.hpp and compressedKlass.hpp
struct ObjectLayout {
  explicit ObjectLayout(const VmStructs& vm);

  Field base, shift, class_base, class_shift;
};

// share/runtime/flags/jvmFlag.hpp
struct FlagLayout {
  explicit FlagLayout(const VmStructs& vm);

  Field table, count, name, value, type, attributes;
  uint32_t size;
};

// share/runtime/perfMemory.hpp
struct CounterLayout {
  explicit CounterLayout(const VmStructs& vm);

  Field prologue, first_entry, entry_count, entry_size, entry_name, entry_value;
  Field heap, collections, is_collecting;
};

struct Layout {
  // Throws an Error that names what is missing.
  Layout(const VmStructs& vm, const ElfFile& libjvm, int release);

  int release;  // 8, 11, 17...
  // What the tables do not say.
  int bytecode_pointer_slot;  // In an interpreter frame, in words from the frame pointer.
  uint8_t excluded_bytes;     // See CompressedReader.

  CodeHeapLayout heap;
  BlobLayout blob;
  InterpreterLayout interpreter;
  MethodLayout method;
  ClassLayout klass;
  ConstantPoolLayout pool;
  ThreadLayout thread;
  LockLayout lock;
  ObjectLayout object;
  FlagLayout flag;
  CounterLayout counter;
  Field call_stub_return, java_command;
  // From the symbol table, which OpenJDK's builds keep; absent without it.
  Field code_cycles, redefinitions, stub_list;
};

// Once this is set, the JVM has started far enough for its tables and its version to be read.
inline constexpr std::string_view kCallStubReturn = "StubRoutines::_call_stub_return_address";

// A later one is read if its tables have all that is needed.
inline constexpr int kNewestTestedRelease = 25;

// Throws an Error for a release that is too old.
int release_of(const VmStructs& vm, uint64_t bias, const VmMemory& memory);

// One running JVM: all that its readers share.
struct Vm {
  Vm(const Layout& layout, uint64_t bias, const Memory& live)
      : layout(layout), bias(bias), live(live), memory(live) {}

  int64_t variable(Field field) const { return memory.get(bias, field); }

  const Layout& layout;
  uint64_t bias;
  const Memory& live;
  VmMemory memory;
};

}  // namespace hotline::hotspot
