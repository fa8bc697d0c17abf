#pragma once

#include <absl/container/inlined_vector.h>

#include "runtimes/hotspot/methods/java_objects.h"
#include "unwind/runtime.h"

// A virtual thread that resumes gets back only its innermost frames. The others stay on the heap until it
// returns to them, and they change with each yield, so a recipe copies them with the sample.
//
//   the carrier's stack                         the heap
//     frames that were thawed or called since     JavaThread → Thread.cont → Continuation.tail
//     return barrier, for a return address ·····▶   StackChunk: frames from `sp` to `bottom`
//     ContinuationEntry, in enterSpecial   ◀·····   its parent, and so on
//     the carrier's own frames

namespace hotline::hotspot {

class VirtualThreads {
 public:
  struct Chunk {
    Address sp = 0;  // Of its innermost frame, whose return address and link lie beneath.
    Address end = 0;
  };
  using Chunks = absl::InlinedVector<Chunk, 4>;

  VirtualThreads(const Vm& vm, const Settings& settings, RuntimeHost& host)
      : vm_(vm), settings_(settings), host_(host), objects_(vm, settings) {}

  // For each sample. `java_thread` is 0 unless the thread is a carrier.
  void begin(Walk& walk, Address java_thread);

  // The JavaThread, if the snapshot has it, which it does while a continuation runs.
  Address carrier() const { return carrier_; }
  // Innermost first. Nothing unless all were copied.
  std::optional<Chunks> chunks();
  // The nmethod of one of Continuation's intrinsics; 0 until it has been called. Throws BadStructure.
  Address intrinsic(std::string_view name) const;

 private:
  Recipe make_recipe();
  Recipe::Variable copy_reference(Recipe& recipe, Recipe::Value object, const JavaField& field);
  Recipe::Variable copy_referent(Recipe& recipe, Recipe::Value java_thread, Field handle) const;
  void uncolour(Recipe& recipe, Recipe::Variable reference) const;
  void name_task(Walk& walk);

  const Vm& vm_;
  const Settings& settings_;
  RuntimeHost& host_;
  JavaObjects objects_;  // Those of the snapshot.
  int attempts_ = 0;
  uint32_t chunk_header_size_ = 0;  // 0 until the recipe is set.
  Address carrier_ = 0;
};

}  // namespace hotline::hotspot
