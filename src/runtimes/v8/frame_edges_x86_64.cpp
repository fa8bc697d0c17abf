#include "runtimes/v8/frame_edges_x86_64.h"

#include <algorithm>

#include "unwind/code/lookahead.h"

namespace hotline::v8 {
namespace {

using End = Path::End;
using Edge = FrameEdge::Kind;

constexpr size_t kMostEdges = 1 << 16;

bool uses_frame(const Path& path) {
  return path.end == End::leaves_frame || path.end == End::call_site ||
         std::ranges::any_of(path.effects, [](const Effect& each) {
           return (each.written() & set_of(kFramePointer)) != 0 && each.kind != Effect::Kind::forget;
         });
}

FrameEdge edge_outside(Path path) {
  FrameEdge edge{.kind = Edge::outside, .effects = std::move(path.effects)};
  if (path.end == End::makes_frame) edge.offset = sizeof(Address);
  // To drop arguments, code pops the return address, moves the stack pointer by a count, and pushes it again.
  const auto lost = std::ranges::find_if(edge.effects, [](const Effect& each) {
    return each.kind == Effect::Kind::forget && (each.number & set_of(kStackPointer)) != 0;
  });
  if (lost != edge.effects.end() && edge.offset == 0 && edge.effects.back().kind == Effect::Kind::push) {
    edge.holder = edge.effects.back().from;
    edge.effects.pop_back();
  }
  return edge;
}

}  // namespace

bool FrameEdge::leave(Walk& walk) const {
  const Lookahead end(walk.registers(), walk.memory(), effects);
  const std::optional<Address> to = holder ? end.registers().get(*holder) : end.word(kStackPointer, offset);
  if (!to || walk.target().mappings.find(*to - 1) == nullptr) return false;
  // Only a caller in C++ needs its stack pointer, and nothing that it calls drops arguments.
  const std::optional<Address> sp = holder ? std::nullopt : end.registers().get(kStackPointer);
  walk.return_to(*to, sp ? std::max(*sp + offset + sizeof(Address), walk.sp()) : walk.sp());
  return true;
}

const FrameEdge& BuiltinEdges::at(uint32_t offset) {
  if (const auto known = edges_.find(offset); known != edges_.end()) return known->second;
  if (edges_.size() == kMostEdges) edges_.clear();
  Path path = finder_.find(SnapshotMemory({&blob_, 1}), offset,
                           {.ends = {End::returns, End::makes_frame, End::leaves_frame}});
  // A switch jumps through the scratch register or an indexed table. Any other such jump is a tail call.
  const bool is_tail_call = path.end == End::register_jump
                                ? path.jump_register != Register::r10
                                : path.end == End::memory_jump && path.jump_register == Effect::kUnknown;
  if (uses_frame(path)) return edges_[offset];
  if (path.end == End::returns || path.end == End::makes_frame || is_tail_call)
    return edges_[offset] = edge_outside(std::move(path));
  return edges_[offset] = {Edge::unclear};
}

const FrameEdge& GeneratedEdges::at(const Memory& memory, Address pc) {
  static const FrameEdge unreadable{Edge::unclear};
  Ahead code{};
  const size_t rest_of_page = std::min(code.size(), kPageSize - pc % kPageSize);
  if (!memory.read_into(pc, code) && !memory.read_into(pc, {code.data(), rest_of_page})) return unreadable;
  if (const auto known = edges_.find(code); known != edges_.end()) return known->second;
  if (edges_.size() == kMostEdges) edges_.clear();
  const MemoryPiece piece{pc, code};
  Path path = PathFinder(pc, pc + code.size())
                  .find(SnapshotMemory({&piece, 1}), pc,
                        {.ends = {End::returns, End::makes_frame, End::leaves_frame, End::call_site},
                         .is_call_site = [](Address) { return true; }});
  // A prologue and an epilogue are short, so whatever else lies ahead is in between.
  const bool is_outside = !uses_frame(path) && (path.end == End::returns || path.end == End::makes_frame);
  return edges_[code] = is_outside ? edge_outside(std::move(path)) : FrameEdge{};
}

}  // namespace hotline::v8
