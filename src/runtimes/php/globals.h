#pragma once

#include "runtimes/kit/thread_local.h"
#include "runtimes/php/binary.h"
#include "unwind/walk.h"

namespace hotline::php {

// Where a process has PHP's exported variables; 0 for one that this version lacks.
struct Variables {
  Variables(const Binary& binary, const Target& target, const Mapping& php);

  Address executor_globals;  // In a thread-safe build, these two hold an offset.
  Address sapi_globals;
  Address sapi_module;
  Address frameless_functions;
  Address frameless_handlers;
};

// zend_executor_globals and sapi_globals_struct.
struct Globals {
  Address executor = 0;
  Address sapi = 0;
};

// A thread-safe build gives each thread its own globals, in one block (TSRM/TSRM.c):
//
//   thread pointer ─▶ the value of a pthread key ─▶ tsrm_tls_entry, whose thread_id is that thread pointer
//                                                     + executor_globals_offset, + sapi_globals_offset
class GlobalsFinder {
 public:
  using Body = std::function<void(Recipe::Value executor, Recipe::Value sapi)>;

  GlobalsFinder(const Binary& binary, uint64_t bias, const Variables& variables)
      : binary_(binary), bias_(bias), variables_(variables) {}

  // False until PHP has surely chosen its key and offsets.
  bool is_settled() const { return !binary_.is_thread_safe() || offsets_; }
  // Reads them from the process; a recipe must be written anew once they have settled. Throws for a key that
  // cannot be followed.
  void look(const Target& target);

  void find_in(Recipe& recipe, const Body& then) const;
  // Nothing for a thread that is not PHP's, or if the sample does not tell.
  std::optional<Globals> find_in(const Snapshot& snapshot, const SnapshotMemory& memory) const;

 private:
  std::optional<Globals> read_offsets(const Memory& memory) const;

  const Binary& binary_;
  const uint64_t bias_;
  const Variables variables_;
  std::optional<kit::ThreadLocal> entry_;
  std::optional<Globals> offsets_;
};

}  // namespace hotline::php
