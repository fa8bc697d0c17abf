#include "capture/wire_codec.h"

#include "base/byte_reader.h"

namespace hotline {

static_assert(WIRE_REGISTERS == kRegisterCount && WIRE_SP == static_cast<int>(kStackPointer));
static_assert(FOLLOW_PAGE == kPageSize);

wire_header to_wire_header(const Snapshot& snapshot) {
  wire_header header{.time = snapshot.time,
                     .pid = snapshot.pid,
                     .tid = snapshot.tid,
                     .thread_pointer = snapshot.thread_pointer};
  for (int i = 0; i < kRegisterCount; ++i) {
    const auto value = snapshot.registers.get(static_cast<Register>(i));
    header.registers[i] = value.value_or(0);
    header.known_registers |= value ? 1U << i : 0;
  }
  header.flags = (snapshot.stack_cut ? WIRE_STACK_CUT : 0) |
                 (snapshot.followed_recipe ? WIRE_FOLLOWED_RECIPE : 0) |
                 (snapshot.recipe_cut ? WIRE_RECIPE_CUT : 0) | (snapshot.is_32_bit ? WIRE_32_BIT : 0) |
                 (snapshot.waiting ? WIRE_WAITING : 0) |
                 (snapshot.trigger == Trigger::breakpoint ? WIRE_AT_BREAKPOINT : 0);
  header.kernel_frames = snapshot.kernel_frames.size();
  return header;
}

std::string to_wire(const Snapshot& snapshot) {
  std::string record;
  const auto append = [&](const auto& value) {
    record.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  append(to_wire_header(snapshot));
  for (const Address frame : snapshot.kernel_frames) append(frame);
  for (const MemoryPiece& piece : snapshot.memory) {
    append(wire_piece{piece.start, piece.bytes.size()});
    record.append(as_text(piece.bytes)).append(-piece.bytes.size() % 8, '\0');
  }
  return record;
}

Snapshot WireDecoder::decode(Bytes record) {
  ByteReader reader(record);
  const auto header = reader.read<wire_header>();
  Snapshot snapshot{
      .time = header.time,
      .pid = header.pid,
      .tid = header.tid,
      .trigger = (header.flags & WIRE_AT_BREAKPOINT) != 0 ? Trigger::breakpoint : Trigger::event,
      .waiting = (header.flags & WIRE_WAITING) != 0,
      .thread_pointer = header.thread_pointer,
      .is_32_bit = (header.flags & WIRE_32_BIT) != 0,
      .stack_cut = (header.flags & WIRE_STACK_CUT) != 0,
      .followed_recipe = (header.flags & WIRE_FOLLOWED_RECIPE) != 0,
      .recipe_cut = (header.flags & WIRE_RECIPE_CUT) != 0};
  for (int i = 0; i < kRegisterCount; ++i) {
    if ((header.known_registers >> i & 1) != 0)
      snapshot.registers.set(static_cast<Register>(i), header.registers[i]);
  }
  kernel_frames_.resize(header.kernel_frames);
  for (Address& frame : kernel_frames_) frame = reader.u64();
  pieces_.clear();
  while (!reader.at_end()) {
    const auto piece = reader.read<wire_piece>();
    pieces_.push_back({piece.start, reader.take(piece.size)});
    reader.skip(std::min<size_t>(-piece.size % 8, reader.remaining()));
  }
  snapshot.kernel_frames = kernel_frames_;
  snapshot.memory = pieces_;
  return snapshot;
}

}  // namespace hotline
