#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>

#include "runtimes/v8/code/maglev.h"
#include "runtimes/v8/code/positions.h"
#include "runtimes/v8/vm/builtins.h"

namespace hotline::v8 {
namespace {

using ::testing::ElementsAre;
using Call = MaglevCalls::Frame;

void put_varint(std::vector<uint8_t>& bytes, uint64_t value) {
  for (; value >= 128; value >>= 7) bytes.push_back(value | 128);
  bytes.push_back(value);
}

void put_zigzag(std::vector<uint8_t>& bytes, int64_t value) {
  put_varint(bytes, value < 0 ? -2 * value - 1 : 2 * value);
}

RC_GTEST_PROP(Positions, GiveBackWhatWasEncoded,
              (const std::map<uint16_t, std::tuple<uint16_t, uint8_t, bool>>& entries, bool is_unsigned)) {
  std::vector<uint8_t> table;
  int64_t last_offset = -1;
  int64_t last_bits = 0;
  for (const auto& [code_offset, entry] : entries) {
    const auto [script_offset, inlining, is_statement] = entry;
    const int64_t step = code_offset - std::exchange(last_offset, code_offset);
    is_unsigned ? put_varint(table, step << 2 | (is_statement ? 3 : 0))
                : put_zigzag(table, is_statement ? step : -step - 1);
    const int64_t bits = (script_offset + 1) << 1 | int64_t{inlining} << 31;
    put_zigzag(table, bits - std::exchange(last_bits, bits));
  }
  const Positions positions = decode_positions(table, is_unsigned);
  Position before;
  for (const auto& [code_offset, entry] : entries) {
    RC_ASSERT(position_at(positions, code_offset - 1) == before);
    before = {std::get<0>(entry), std::get<1>(entry) - 1};
    RC_ASSERT(position_at(positions, code_offset) == before);
  }
}

TEST(Positions, ACutTableIsRefused) {
  EXPECT_THROW(decode_positions(std::vector<uint8_t>{2, 200}, false), kit::BadStructure);
}

TEST(Translations, RepeatTheirBase) {
  const std::vector<uint8_t> bytes{14, 0,  4,  4,                // A base of two frames,
                                   1,  20, 2,  0, 0,             // with the call at offset 10 of literal 1,
                                   20, 0,  19,                   // two values,
                                   1,  3,  4,  0, 0,             // and the entry of literal 2.
                                   14, 17, 4,  4, 45 + 3,        // The same up to the second frame,
                                   0,  14, 6,  0, 0,      0, 0,  // which differs.
                                   14, 29, 4,  4, 1,      8, 2, 0, 0, 44, 3};  // The first frame differs.
  EXPECT_THAT(decode_translation(bytes, 0), ElementsAre(Call{10, 1}, Call{-1, 2}));
  EXPECT_THAT(decode_translation(bytes, 17), ElementsAre(Call{10, 1}, Call{7, 3}));
  EXPECT_THAT(decode_translation(bytes, 29), ElementsAre(Call{4, 1}, Call{-1, 2}));
  EXPECT_THROW(decode_translation(bytes, 4), kit::BadStructure);
  EXPECT_THROW(decode_translation(Bytes(bytes).first(24), 17), kit::BadStructure);
}

RC_GTEST_PROP(Translations, OfAnyBytesEnd, (std::vector<uint8_t> bytes)) {
  for (uint8_t& each : bytes) each %= 50;
  bytes.insert(bytes.begin(), {14, 0, 6, 6});
  try {
    RC_ASSERT(decode_translation(bytes, 0).size() <= 3U);
  } catch (const kit::BadStructure&) {
    RC_SUCCEED("refused");
  }
}

TEST(Builtins, AreNamedAsProgrammersCallThem) {
  const std::pair<std::string_view, std::string_view> names[] = {
      {"ArrayPrototypeSort", "Array.sort"},
      {"ArrayMap", "Array.map"},
      {"FastFunctionPrototypeBind", "Function.bind"},
      {"MapConstructor", "Map"},
      {"ObjectGetPrototypeOf", "Object.getPrototypeOf"},
      {"ObjectPrototypeIsPrototypeOf", "Object.isPrototypeOf"},
      {"MapIteratorPrototypeNext", "MapIterator.next"},
      {"GlobalIsNaN", "isNaN"},
      {"ArrayMapLoopLazyDeoptContinuation", ""},
      {"AsyncFunctionAwaitResolveClosure", ""},
      {"CompileLazy", ""}};
  for (const auto& [builtin, name] : names) EXPECT_EQ(javascript_name(builtin), name);
}

}  // namespace
}  // namespace hotline::v8
