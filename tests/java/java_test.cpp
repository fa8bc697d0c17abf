#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/error.h"
#include "java/bytecode.h"
#include "java/class_file.h"
#include "java/names.h"

namespace hotline::java {
namespace {

std::string numbered(uint16_t constant) { return "#" + std::to_string(constant); }

std::string listing(const std::vector<uint8_t>& code) {
  std::string text;
  for (const SiteInstruction& each : disassemble(code, {}, numbered)) {
    text += std::to_string(each.index) + " " + each.opcode + " " + each.operands + "|";
  }
  return text;
}

TEST(Bytecode, NamesTheSpecificationsOpcodes) {
  EXPECT_EQ(opcode_name(0x60), "iadd");
  EXPECT_EQ(opcode_name(0x83), "lxor");
  EXPECT_EQ(opcode_name(0xba), "invokedynamic");
  EXPECT_EQ(opcode_name(0xca), "");
  for (int opcode = 0; opcode < kOpcodeCount; ++opcode) EXPECT_EQ(opcode_named(opcode_name(opcode)), opcode);
}

TEST(Bytecode, ListsOperands) {
  EXPECT_EQ(listing({0x10, 0xff, 0xc4, 0x84, 1, 0, 0xff, 0xfe, 0xb6, 0, 7, 0xa7, 0xff, 0xf5, 0xbc, 10}),
            "0 bipush -1|2 wide iinc 256, -2|8 invokevirtual #7|11 goto 0|14 newarray int|");
}

TEST(Bytecode, AlignsSwitches) {
  EXPECT_EQ(listing({0, 0xaa, 0, 0, 0, 0, 0, 9, 0, 0, 0, 5, 0, 0, 0, 6, 0, 0, 0, 1, 0, 0, 0, 2, 0xb1}),
            "0 nop |1 tableswitch 5: 2, 6: 3, default: 10|24 return |");
  EXPECT_EQ(listing({0xab, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0, 1, 0, 0, 0, 7, 0, 0, 0, 20, 0xb1}),
            "0 lookupswitch 7: 20, default: 9|20 return |");
}

TEST(Bytecode, AnyCodeIsListedWithinItsBoundsAndWithItsLines) {
  EXPECT_TRUE(rc::check([](const std::vector<uint8_t>& code, const std::vector<uint8_t>& starts) {
    std::vector<LineEntry> lines;
    lines.reserve(starts.size());
    for (const uint8_t start : starts)
      lines.push_back({start % 32U, static_cast<uint32_t>(lines.size() + 1)});
    size_t next = 0;
    for (const SiteInstruction& each : disassemble(code, lines, numbered)) {
      RC_ASSERT(static_cast<size_t>(each.index) == next);
      RC_ASSERT(each.line == line_at(lines, each.index));
      next += instruction_length(code, next);
    }
    RC_ASSERT(next <= code.size());
  }));
}

// Constants added after it would take its second slot.
TEST(ClassFile, ALongThatOverhangsThePoolIsRefused) {
  using namespace std::string_literals;
  const auto with_count = [](char count) {
    return "\xca\xfe\xba\xbe\0\0\0\x34\0"s + count + "\1\0\1A\7\0\1\5........"s + "\0\0\0\2"s +
           std::string(10, '\0');
  };
  EXPECT_EQ(ClassFile(as_bytes(with_count(5))).name(), "A");
  EXPECT_THROW(ClassFile(as_bytes(with_count(4))), Error);
}

TEST(Names, OnlyAnOverloadedMethodHasItsParameters) {
  EXPECT_EQ(method_name("java/util/HashMap", "get", "(Ljava/lang/Object;)V", false), "java.util.HashMap.get");
  EXPECT_EQ(method_name("a/Outer$Inner", "<init>", "(I[[JLa/B;)V", true),
            "a.Outer$Inner.<init>(int, long[][], a.B)");
  EXPECT_EQ(method_name("A", "f", "()V", true), "A.f()");
}

TEST(Names, HiddenClassesAreTheSameInEveryRun) {
  for (const char* name :
       {"a/App$$Lambda$14", "a/App$$Lambda$14/1831932724", "a/App$$Lambda+0x00007f1c2c001200",
        "a/App$$Lambda$3+0x80000002a", "a/App$$Lambda$3.0x0000000800c01000"}) {
    EXPECT_EQ(class_name(name), "a.App$$Lambda");
    EXPECT_EQ(source_file_path(name, "App.java"), "a/App.java");
  }
  EXPECT_EQ(class_name("a/App$1"), "a.App$1");
}

TEST(Names, MalformedDescriptorsStayAsTheyAre) {
  for (const char* descriptor : {"", "(", "(L", "([", "(Q)V", "[["}) {
    EXPECT_EQ(parameter_list(descriptor), descriptor);
    EXPECT_EQ(type_name(descriptor), descriptor);
  }
}

TEST(Names, DecodesModifiedUtf8) {
  EXPECT_EQ(from_modified_utf8("\xc3\xa9\xed\xa0\xbd\xed\xb8\x80"), "\u00e9\U0001f600");
  EXPECT_EQ(from_modified_utf8("a\xc0\x80"), std::string("a\0", 2));
  EXPECT_EQ(from_modified_utf8("\xed\xa0\xbd"), "\ufffd");
}

TEST(Bytecode, KnowsWhichInstructionsFollowEachOther) {
  // 0: ifeq 6; 3: goto 0; 6: lookupswitch {7: 3, default: 25}; 24: return; 25: nop
  const std::vector<uint8_t> code{153, 0, 6, 167, 255, 253, 171, 0,   0,   0,   0,   19,  0,
                                  0,   0, 1, 0,   0,   0,   7,   255, 255, 255, 253, 177, 0};
  std::vector<std::pair<int, int>> edges;
  for (const int from : {0, 3, 6, 24}) {
    for (int to = 0; to < 26; ++to) {
      if (java::leads_to(code, from, to)) edges.emplace_back(from, to);
    }
  }
  EXPECT_EQ(edges, (std::vector<std::pair<int, int>>{{0, 3}, {0, 6}, {3, 0}, {6, 3}, {6, 25}}));
}

}  // namespace
}  // namespace hotline::java
