#pragma once

#include <cstdint>

#include "base/address.h"

// Erlang's tagged words, as erts/emulator/beam/erl_term.h defines them from OTP 25 to 29.

namespace hotline::beam {

using Term = uint64_t;

inline constexpr Term kNil = 0x3b;
inline constexpr int kListTag = 1;
inline constexpr int kBoxedTag = 2;

// The only words on an Erlang stack that are no terms: return addresses, and saved frame pointers.
constexpr bool is_untagged(Term term) { return (term & 3) == 0; }
constexpr bool is_list(Term term) { return (term & 3) == kListTag; }
constexpr bool is_boxed(Term term) { return (term & 3) == kBoxedTag; }
constexpr bool is_pid(Term term) { return (term & 0xf) == 3; }
constexpr bool is_small(Term term) { return (term & 0xf) == 0xf; }
constexpr bool is_atom(Term term) { return (term & 0x3f) == 0xb; }

constexpr Address pointer_of(Term term) { return term & ~Term{7}; }
constexpr uint64_t small_value(Term term) { return term >> 4; }
constexpr uint64_t atom_index(Term term) { return term >> 6; }
constexpr Term atom_term(uint64_t index) { return index << 6 | 0xb; }
constexpr Term tuple_header(uint64_t size) { return size << 6; }

struct ListCell {
  Term head;
  Term tail;
};

// ProcDict, in erl_process_dict.h. Its buckets follow, each a pair or a list of pairs.
struct Dictionary {
  uint32_t size_mask;
  uint32_t used_buckets;
  uint32_t capacity;
  uint32_t split_position;
  uint64_t count;
};

// ErtsCodeMFA, in code_ix.h. Since OTP 27 the arity is one byte, and padding follows it.
struct Mfa {
  Term module;
  Term function;
  uint8_t arity;
};

}  // namespace hotline::beam
