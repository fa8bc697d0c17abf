#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>

#include "base/error.h"
#include "runtimes/v8/source/classes.h"
#include "runtimes/v8/source/source_map.h"

namespace hotline::v8 {
namespace {

std::string vlq(int64_t value) {
  constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (uint64_t bits = std::abs(value) * 2 + (value < 0 ? 1 : 0); bits != 0 || text.empty(); bits >>= 5)
    text += kAlphabet[(bits & 31) | (bits > 31 ? 32 : 0)];
  return text;
}

std::string map_with(std::string_view mappings) {
  return fmt::format(R"({{"version":3,"sources":["a.ts","../b.ts"],"names":["total"],"mappings":"{}"}})",
                     mappings);
}

std::string place_in(const SourceMap& map, uint32_t line, uint32_t column) {
  const SourceMap::Place place = map.find(line, column);
  if (place.file == nullptr) return "none";
  return fmt::format("{}:{}:{}{}", *place.file, place.line, place.column,
                     place.name != nullptr ? " " + *place.name : "");
}

TEST(SourceMap, ASegmentHoldsToTheNextOnItsLine) {
  const SourceMap map(map_with("EAAA,IACEA,I;;ACgBD"), "/app/dist");
  EXPECT_EQ(place_in(map, 0, 1), "none");
  EXPECT_EQ(place_in(map, 0, 5), "/app/dist/a.ts:0:0");
  EXPECT_EQ(place_in(map, 0, 6), "/app/dist/a.ts:1:2 total");
  EXPECT_EQ(place_in(map, 0, 7), "/app/dist/a.ts:1:2");
  EXPECT_EQ(place_in(map, 0, 10), "none");
  EXPECT_EQ(place_in(map, 1, 0), "none");
  EXPECT_EQ(place_in(map, 2, 900), "/app/b.ts:17:1");
}

RC_GTEST_PROP(SourceMap, GivesBackWhatWasEncoded,
              (const std::map<std::pair<uint8_t, uint16_t>, std::tuple<bool, uint16_t, uint16_t>>& places)) {
  std::string mappings;
  int line = 0;
  std::array<int64_t, 4> previous{};
  for (const auto& [from, to] : places) {
    for (; line < from.first; ++line, previous[0] = 0) mappings += ';';
    const std::array<int64_t, 4> fields{from.second, std::get<0>(to), std::get<1>(to), std::get<2>(to)};
    for (size_t i = 0; i < fields.size(); ++i) mappings += vlq(fields[i] - previous[i]);
    mappings += ',';
    previous = fields;
  }
  const SourceMap map(map_with(mappings), "/x");
  for (const auto& [from, to] : places) {
    RC_ASSERT(place_in(map, from.first, from.second) == fmt::format("{}:{}:{}",
                                                                    std::get<0>(to) ? "/b.ts" : "/x/a.ts",
                                                                    std::get<1>(to), std::get<2>(to)));
  }
}

RC_GTEST_PROP(SourceMap, DamageIsRefusedOrHarmless, (const std::vector<std::pair<uint8_t, char>>& faults)) {
  std::string text = map_with("EAAA,IACEA,I;;ACgBD");
  for (size_t i = 0; i < std::min<size_t>(faults.size(), 2); ++i)
    text[faults[i].first % text.size()] = faults[i].second;
  try {
    const SourceMap map(text, "/x");
    // Two faults can add no more than two lines to its three.
    for (uint32_t line = 0; line < 8; ++line) RC_ASSERT(place_in(map, line, 8) == "none" || line < 5);
  } catch (const Error& error) {
    RC_ASSERT(std::strlen(error.what()) > 10U);
  }
}

TEST(SourceMap, SectionsStartAtTheirOffsets) {
  const SourceMap map(
      fmt::format(R"({{"version":3,"sections":[{{"offset":{{"line":0,"column":0}},"map":{}}},)"
                  R"({{"offset":{{"line":2,"column":10}},"map":{}}}]}})",
                  map_with("AAAA"), map_with("CCEA;CACA")),
      "/x");
  EXPECT_EQ(place_in(map, 0, 0), "/x/a.ts:0:0");
  EXPECT_EQ(place_in(map, 2, 10), "none");
  EXPECT_EQ(place_in(map, 2, 11), "/b.ts:2:0");
  EXPECT_EQ(place_in(map, 3, 1), "/b.ts:3:0");
}

TEST(SourceMap, IsReadAsToolsSaveIt) {
  const std::string plain = R"({"sourcesContent":[null,"x"],"sourceRoot":"../src","sources":[null,"a.ts"],)"
                            "\r\n\"mappings\":\"AAAA,CCAA\",\"version\":3}\r\n";
  for (const std::string prefix : {"", "\xef\xbb\xbf", ")]}'\n"}) {
    const SourceMap map(prefix + plain, "/app/dist");
    EXPECT_EQ(place_in(map, 0, 0), "none");
    EXPECT_EQ(place_in(map, 0, 1), "/app/src/a.ts:0:0");
  }
}

TEST(SourceMap, SaysWhatIsWrong) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "not JSON at byte 1"},
      {"<html>", "not JSON"},
      {"[]", "no source map of version 3"},
      {R"({"version":2})", "no source map of version 3"},
      {R"({"version":3,"sources":[]})", "missing, or of the wrong type"},
      {R"({"version":3,"sources":[1],"mappings":""})", "missing, or of the wrong type"},
      {map_with("AA"), "damaged"},
      {map_with("AAAAAA"), "damaged"},
      {map_with("A!AA"), "damaged"},
      {map_with("gggggggggggA"), "damaged"},
      {map_with("AEAA"), "outside"},
      {map_with("AADA"), "outside"},
      {map_with("AAAAC"), "outside"},
      {std::string(100'000, '['), "nested too deeply"},
      {std::string(SourceMap::kLargest + 1, ' '), "larger than 64 MB"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { SourceMap(each.first, "/x"); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr(each.second)))
        << each.first.substr(0, 100);
  }
}

TEST(SourceMap, UrlsBecomePaths) {
  EXPECT_EQ(resolve_source("../src/my%20cart.ts", "/app/dist"), "/app/src/my cart.ts");
  EXPECT_EQ(resolve_source("/src/a.ts", "/app"), "/src/a.ts");
  EXPECT_EQ(resolve_source("file:///src/a.ts", "/app"), "/src/a.ts");
  EXPECT_EQ(resolve_source("webpack://shop/./src/a.ts?1f3a", "/app"), "src/a.ts");
  EXPECT_EQ(resolve_source("webpack:///./node_modules/x/a.js", "/app"), "node_modules/x/a.js");
  EXPECT_EQ(resolve_source("https://user:secret@host/a.js?key=1", "/app"), "a.js");
  EXPECT_EQ(resolve_source("https://user:secret@host", "/app"), "");
}

// Of the place that "@" marks.
std::string class_at(std::string source) {
  const size_t mark = source.find('@');
  return std::string(Classes(source.erase(mark, 1)).around(mark));
}

TEST(Classes, AMethodHasItsClass) {
  EXPECT_EQ(class_at("class Cart { a() {} total@() {} }"), "Cart");
  EXPECT_EQ(class_at("class Cart extends mix(A, {b: 1}) { total@() {} }"), "Cart");
  EXPECT_EQ(class_at("const Cart = class { total@() {} }"), "Cart");
  EXPECT_EQ(class_at("var Cart = class extends B { total@() {} }"), "Cart");
  EXPECT_EQ(class_at("var Cart = class _Cart { total@() {} }"), "Cart");
  EXPECT_EQ(class_at("class A { f() { class B { g@() {} } } }"), "B");
  EXPECT_EQ(class_at("class A { f() { class B {} } g@() {} }"), "A");
}

TEST(Classes, NothingElseHas) {
  EXPECT_EQ(class_at("class A { f() { return { g@() {} }; } }"), "");
  EXPECT_EQ(class_at("class A {} x = { g@() {} }"), "");
  EXPECT_EQ(class_at("x = { class: { g@() {} } }"), "");
  EXPECT_EQ(class_at("x = a.class\n{ g@() }"), "");
  EXPECT_EQ(class_at("f(class { g@() {} })"), "");
  EXPECT_EQ(class_at("x.y = a == class { g@() {} }"), "");
  EXPECT_EQ(class_at("class A { g@() {} } }"), "");
}

TEST(Classes, BracketsInLiteralsAndCommentsDoNotCount) {
  for (const std::string body :
       {R"('}' + "\"{")", "// }\n", "/* { */", "x = /[/}]\\/{/.test(y)", "return /}/", "if (a) /}/.test(b)",
        "x = `}${ {a: `}`}.a }{`", "x = (a) / {b: 2}.b / 3", "x = a++ / {b: 2}.b", "x = a.in / (2 / 3)",
        "x = '1' / (2 / 3)"}) {
    EXPECT_EQ(class_at(fmt::format("#!/bin/'node\nclass A {{ f() {{ {} }} g@() {{}} }}", body)), "A") << body;
  }
}

RC_GTEST_PROP(Classes, AnyTextGivesOnlyItsOwnNames, (const std::vector<uint8_t>& choices)) {
  constexpr std::string_view kTokens[] = {"class ", "A ", "{",  "}", "(", ")",  "`",
                                          "${",     "/",  "\\", "'", "=", "/*", "\n"};
  std::string source;
  for (const uint8_t choice : choices) source += kTokens[choice % std::size(kTokens)];
  const Classes classes(source);
  for (uint32_t at = 0; at <= source.size(); ++at) RC_ASSERT(source.find(classes.around(at)) != source.npos);
}

}  // namespace
}  // namespace hotline::v8
