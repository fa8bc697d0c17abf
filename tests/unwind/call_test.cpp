#include <gtest/gtest.h>

#include <array>

#include "binary/instruction_x86_64.h"
#include "unwind/code/instruction.h"

namespace hotline {
namespace {

TEST(EndsWithCall, AgreesWithADecoderOnEveryOperand) {
  for (const uint8_t opcode : {0xe8, 0xff}) {
    for (int operand = 0; operand < 0xff; ++operand) {
      for (const uint8_t index_byte : {0x24, 0x25}) {
        const std::array<uint8_t, kLongestCall> bytes{opcode, static_cast<uint8_t>(operand), index_byte};
        for (size_t length = 2; length <= kLongestCall && operand != 0xe8; ++length) {
          ZydisDecodedInstruction decoded;
          const bool is_call = ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(x86_64_decoder(), nullptr,
                                                                          bytes.data(), length, &decoded)) &&
                               decoded.length == length && decoded.mnemonic == ZYDIS_MNEMONIC_CALL;
          std::array<uint8_t, kLongestCall> code{};
          std::copy_n(bytes.begin(), length, code.end() - length);
          EXPECT_EQ(call_at_end(code).has_value(), is_call)
              << std::hex << +opcode << ' ' << operand << ' ' << length;
        }
      }
    }
  }
}

}  // namespace
}  // namespace hotline
