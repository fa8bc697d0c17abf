#pragma once

#include <memory>
#include <vector>

#include "binary/elf_file.h"

// Where V8 keeps what we read. Node's builds export most of it as v8dbg_ integers, which V8's
// tools/gen-postmortem-metadata.py writes; the rest is in a table of versions. Offsets are in bytes from an
// object's first word, its map.

namespace hotline::v8 {

// Of deoptimization data: a bytecode offset, the start of a translation, and the offset after a call.
inline constexpr size_t kSlotsOfEntry = 3;

struct Layout {
  // Null unless the binary holds V8. Throws if it is a V8 that cannot be read.
  static std::shared_ptr<Layout> of(const ElfFile& elf);

  std::string vm;  // For messages: "V8 12.4 in /usr/bin/node".

  // Instance types, as a map gives them.
  struct {
    uint32_t map, first_non_string, first_function, last_function, shared, shared_wrapper, scope_info, script,
        bytecode, interpreter_data, code, stream, byte_array, trusted_byte_array;
  } type{};

  uint32_t map_type = 0;
  uint32_t function_shared = 0;
  uint32_t bytecode_data = 0;
  uint32_t bytecode_positions = 0;
  uint32_t scope_first_local = 0;  // A slot's index.

  struct {
    uint32_t data, scope_info, script, flags;
    uint32_t id;  // Within its script, whose own is 0.
  } shared{};

  struct {
    uint32_t source, name, id, source_map_url;
  } script{};

  // Instructions lie in an InstructionStream, which points to their Code. In V8 10 the two are one object.
  struct {
    uint32_t stream_header, start, size, flags;
    uint32_t data;           // Deoptimization data, or for baseline code the bytecode.
    uint32_t table;          // Of source positions, or for baseline code of bytecode offsets.
    uint32_t baseline_kind;  // Maglev's and TurboFan's follow.
    uint32_t regexp_kind;    // That of a copied built-in precedes it.
  } code{};

  // Indexes into deoptimization data.
  struct {
    uint32_t literals, shared, inlinings, first_exit, entries;
  } slot{};

  // From the frame pointer.
  struct {
    int32_t type, function, bytecode, bytecode_offset;
  } frame{};
  std::vector<uint64_t> wasm_frame_markers;

  bool has_unsigned_code_deltas = false;  // In position tables.
  bool has_known_translations = false;    // See code/maglev.h.
};

}  // namespace hotline::v8
