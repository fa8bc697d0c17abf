#pragma once

#include <random>

#include "capture/wire.h"
#include "formats/frozen/frozen_run.h"

namespace hotline::testing {

// A frozen run in which some of what is read, and some snapshots, have wrong words. Each 4 bytes of `faults`
// say how many reads and snapshots to leave alone, and how to damage the next.
class DamagedRun final : public FrozenRun {
 public:
  DamagedRun(Bytes entries, Bytes faults) : FrozenRun(entries), faults_(faults) {}

  const Step* next_step() override {
    const Step* step = FrozenRun::next_step();
    const auto* snapshot = step != nullptr ? std::get_if<FrozenSnapshot>(step) : nullptr;
    if (snapshot == nullptr || snapshot->wire.size() < sizeof(wire_header)) return step;
    wire_.assign(snapshot->wire.begin(), snapshot->wire.end());
    const std::span all(wire_);
    damage(all.subspan(offsetof(wire_header, registers), sizeof(wire_header::registers)));
    // Piece by piece, so that the snapshot can still be decoded.
    ByteReader reader(wire_);
    reader.skip(reader.read<wire_header>().kernel_frames * sizeof(Address));
    while (!reader.at_end()) {
      const uint64_t size = reader.read<wire_piece>().size;
      damage(all.subspan(reader.offset(), size));
      reader.skip(size + -size % 8);
    }
    return &(damaged_ = FrozenSnapshot{snapshot->weight, snapshot->trigger, snapshot->block, as_text(wire_)});
  }

  size_t read_memory(uint32_t tid, Address address, std::span<uint8_t> out) override {
    const size_t size = FrozenRun::read_memory(tid, address, out);
    damage(out.first(size));
    return size;
  }

 private:
  void damage(std::span<uint8_t> bytes) {
    if (faults_.size() < 4 || bytes.empty() || spared_++ < faults_[0]) return;
    std::minstd_rand random(faults_[1] << 8 | faults_[2]);
    for (int count = faults_[3] % 32; count >= 0; --count) {
      const auto word = bytes.subspan(random() % bytes.size() & ~size_t{7});
      const auto other = bytes.subspan(random() % bytes.size() & ~size_t{7});
      const size_t size = std::min({size_t{8}, word.size(), other.size()});
      // A flipped bit, an extreme, or a pointer that is real but points to something else.
      if (faults_[3] < 96) {
        word[random() % size] ^= 1 << random() % 8;
      } else if (faults_[3] < 160) {
        std::fill_n(word.begin(), size, faults_[3] < 128 ? 0 : 0xff);
      } else {
        std::memmove(word.data(), other.data(), size);
      }
    }
    faults_ = faults_.subspan(4);
    spared_ = 0;
  }

  Bytes faults_;
  uint32_t spared_ = 0;
  std::vector<uint8_t> wire_;
  Step damaged_;
};

}  // namespace hotline::testing
