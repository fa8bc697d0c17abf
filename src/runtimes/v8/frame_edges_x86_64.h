#pragma once

#include <absl/container/node_hash_map.h>

#include "unwind/code/path.h"
#include "unwind/walk.h"

// All of V8's code keeps frame pointers. But a function has no frame in its first and last instructions, and
// many built-ins never make one. Then the frame pointer is a caller's, and the way to that caller is found by
// reading the code ahead.

namespace hotline::v8 {

struct FrameEdge {
  enum class Kind : uint8_t {
    inside,   // The frame pointer is this code's own.
    outside,  // After `effects`, the return address is in `holder`, or `offset` above the stack pointer.
    unclear,
  };

  // Moves to the caller, for `outside`. False, and nothing done, unless that leads to code.
  bool leave(Walk& walk) const;

  Kind kind{};
  std::optional<Register> holder;
  int32_t offset = 0;
  std::vector<Effect> effects;
};

// The edges in one binary's blob of built-ins, by offset.
class BuiltinEdges {
 public:
  explicit BuiltinEdges(Bytes blob) : blob_{0, blob}, finder_(0, blob.size()) {}
  const FrameEdge& at(uint32_t offset);

 private:
  MemoryPiece blob_;
  PathFinder finder_;
  absl::node_hash_map<uint32_t, FrameEdge> edges_;
};

// Those in generated code, by the bytes ahead, since its addresses are reused.
class GeneratedEdges {
 public:
  // Unclear if the code cannot be read.
  const FrameEdge& at(const Memory& memory, Address pc);

 private:
  using Ahead = std::array<uint8_t, 80>;
  absl::node_hash_map<Ahead, FrameEdge> edges_;
};

}  // namespace hotline::v8
