#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "runtimes/hotspot/methods/kotlin_lines.h"
#include "runtimes/hotspot/methods/method_reader.h"
#include "runtimes/hotspot/vm/compressed_reader.h"

namespace hotline::hotspot {
namespace {

void append_number(std::vector<uint8_t>& bytes, uint32_t value, uint8_t excluded) {
  const uint32_t low = 192 - excluded;
  for (int count = 0; count < 4 && value >= low; ++count, value = (value - low) >> 6) {
    bytes.push_back(192 + (value - low) % 64);
  }
  bytes.push_back(value + excluded);
}

TEST(CompressedReader, ReadsAnyNumberInBothEncodings) {
  EXPECT_TRUE(rc::check([](const std::vector<uint32_t>& numbers, bool excludes_zero) {
    std::vector<uint8_t> bytes;
    for (const uint32_t number : numbers) append_number(bytes, number, excludes_zero);
    CompressedReader in(bytes, excludes_zero);
    for (const uint32_t number : numbers) RC_ASSERT(in.number() == number);
    RC_ASSERT_THROWS_AS(in.number(), BadStructure);
  }));
}

TEST(LineTable, HasShortAndLongStepsInEitherDirection) {
  const std::vector<uint8_t> table{0xff, 0, 100, 4 << 3 | 2, 0xff, 6, 3, 0};
  EXPECT_EQ(decode_lines(table, 0), (std::vector<java::LineEntry>{{0, 50}, {4, 52}, {7, 50}}));
  EXPECT_THROW(decode_lines(Bytes(table).first(6), 0), BadStructure);
}

// As Kotlin 2.3 compiles a call of one inline function, on line 9, whose lambda calls another on line 10.
TEST(KotlinLines, CopiesOfInlineFunctionsGetTheLinesOfTheirCalls) {
  std::vector<java::LineEntry> lines{{0, 9}, {17, 23}, {39, 24}, {77, 10}, {88, 26}, {92, 27}, {148, 9}};
  charge_copies_to_calls(lines, std::vector<uint32_t>{88, 39, 17});
  EXPECT_EQ(lines,
            (std::vector<java::LineEntry>{{0, 9}, {17, 9}, {39, 9}, {77, 10}, {88, 10}, {92, 10}, {148, 9}}));
}

TEST(KotlinLines, AnInlineFunctionsOwnBodyKeepsItsLines) {
  const std::vector<java::LineEntry> before{{2, 4}, {5, 5}, {34, 6}};
  std::vector<java::LineEntry> lines = before;
  charge_copies_to_calls(lines, std::vector<uint32_t>{2});
  EXPECT_EQ(lines, before);
}

}  // namespace
}  // namespace hotline::hotspot
