#include "runtimes/php/late_reader.h"

#include <gtest/gtest.h>

#include "php_support.h"

namespace hotline::testing {
namespace {

// A process that has nothing but opcache's memory.
struct OpcacheMemory final : Memory {
  static constexpr Address kStart = 1 << 20;
  static constexpr size_t kWords = 2 * kPageSize / sizeof(uint64_t);

  bool read_into(Address address, std::span<uint8_t> out) const override {
    ++reads;
    const MemoryPiece piece{kStart, {reinterpret_cast<const uint8_t*>(words.data()), sizeof words}};
    return !is_gone && SnapshotMemory({&piece, 1}).read_into(address, out);
  }
  Nanoseconds now() const override { return time; }

  std::array<uint64_t, kWords> words{};  // The first counts restarts.
  Nanoseconds time = 100;
  bool is_gone = false;
  mutable int reads = 0;
};

class PhpLateReader : public ::testing::Test {
 protected:
  PhpLateReader() {
    vm_.opcache = {.memory = {OpcacheMemory::kStart, sizeof live_.words},
                   .restart_counters = OpcacheMemory::kStart};
  }

  static Mapping mapped_php() {
    Mapping mapping{.image = std::make_shared<Image>()};
    mapping.image->elf = ElfFile::open(Php{"8.2"}.program());
    return mapping;
  }

  // As for a function that is new in a sample of that time. Nothing if it does not count.
  std::optional<uint64_t> read_word(Nanoseconds sample_time, size_t index) {
    late_.begin_sample(sample_time);
    late_.begin_function();
    const auto word = late_.memory().read<uint64_t>(OpcacheMemory::kStart + index * sizeof(uint64_t));
    return late_.holds() ? word : std::nullopt;
  }

  const Mapping mapping_ = mapped_php();
  const php::Binary binary_{*mapping_.image->elf};
  php::Vm vm_{binary_, 0, {binary_, Target{}, mapping_}};
  OpcacheMemory live_;
  php::LateReader late_{live_, vm_};
};

TEST_F(PhpLateReader, TheSamplesOfOneBatchShareAPageAndItsCheck) {
  live_.words[10] = 1, live_.words[20] = 2;
  EXPECT_EQ(read_word(50, 10), 1U);
  EXPECT_EQ(read_word(60, 20), 2U);
  EXPECT_EQ(live_.reads, 2);
}

TEST_F(PhpLateReader, APageNeverServesALaterSample) {
  EXPECT_EQ(read_word(50, 10), 0U);
  live_.words[10] = 1;
  live_.time = 200;
  EXPECT_EQ(read_word(150, 10), 1U);
}

TEST_F(PhpLateReader, APageFromAfterARestartServesNoSampleFromBeforeIt) {
  live_.words[0] = 1;
  EXPECT_EQ(read_word(50, 10), std::nullopt);
  EXPECT_EQ(read_word(60, 10), std::nullopt);
  late_.lasting().restarts = 1;
  EXPECT_EQ(read_word(70, 10), 0U);
}

TEST_F(PhpLateReader, WhatWasCheckedOutlastsTheProcess) {
  live_.words[10] = 1;
  EXPECT_EQ(read_word(50, 10), 1U);
  live_.is_gone = true;
  EXPECT_EQ(read_word(60, OpcacheMemory::kWords - 1), std::nullopt);
  EXPECT_EQ(read_word(70, 10), 1U);
}

}  // namespace
}  // namespace hotline::testing
