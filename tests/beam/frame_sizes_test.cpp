#include "unwind/code/frame_sizes.h"

#include <gtest/gtest.h>

#include "runtimes/beam/code/x86_64.h"

namespace hotline::beam {
namespace {

constexpr int kNone = -1;
struct SizedInstruction {
  std::vector<uint8_t> bytes;
  int size_before;
};

void expect_sizes(const std::vector<SizedInstruction>& function, bool has_frame_pointer = false,
                  const std::vector<uint8_t>& data = {}) {
  std::vector<uint8_t> block;
  for (const auto& instruction : function)
    block.insert(block.end(), instruction.bytes.begin(), instruction.bytes.end());
  const size_t end = block.size();
  block.insert(block.end(), data.begin(), data.end());
  const FrameSizes sizes({.block = block,
                          .end = end,
                          .vm = FrameSizes::VmRules{.tail_call_index = kCodeIndexRegister,
                                                    .has_frame_pointer = has_frame_pointer}});
  size_t offset = 0;
  for (const auto& [bytes, size_before] : function) {
    EXPECT_EQ(static_cast<int>(sizes.at(offset).value_or(kNone)), size_before) << "at " << offset;
    offset += bytes.size();
  }
}

TEST(FrameSizes, CodeAfterACallThatRaisesTakesItsOwnSize) {
  expect_sizes({{{0x74, 0x06}, 0},              // je other_clause
                {{0x48, 0x83, 0xec, 0x10}, 0},  // sub rsp, 16
                {{0xff, 0xd0}, 16},             // call rax
                {{0x48, 0x89, 0xc1}, 0},        // other_clause: mov rcx, rax
                {{0xc3}, 0}});                  // ret
}

TEST(FrameSizes, AHandlerTakesItsSizeFromItsReturn) {
  expect_sizes({{{0xc3}, 0},                     // ret
                {{0xff, 0xd0}, 24},              // handler: call rax
                {{0x48, 0x83, 0xc4, 0x18}, 24},  // add rsp, 24
                {{0xc3}, 0}});                   // ret
}

TEST(FrameSizes, CodeThatFramesOfTwoSizesShareHasNone) {
  expect_sizes({{{0x74, 0x0d}, 0},              // je badmatch
                {{0x48, 0x83, 0xec, 0x08}, 0},  // sub rsp, 8
                {{0xff, 0xd0}, 8},              // call rax
                {{0x74, 0x05}, 8},              // je badmatch
                {{0x48, 0x83, 0xc4, 0x08}, 8},  // add rsp, 8
                {{0xc3}, 0},                    // ret
                {{0xff, 0xd0}, kNone}});        // badmatch: call rax
}

TEST(FrameSizes, JumpTablesAreFollowed) {
  expect_sizes({{{0x48, 0x83, 0xec, 0x08}, 0},        // sub rsp, 8
                {{0x48, 0x8d, 0x05, 5, 0, 0, 0}, 8},  // lea rax, [table]
                {{0xff, 0x24, 0xf8}, 8},              // jmp [rax + rdi * 8]
                {{0xff, 0xd0}, 8}},                   // 14: call rax
               false, {14, 0, 0, 0, 0, 0, 0, 0});
}

TEST(FrameSizes, AFramePointerStandsInForTheSize) {
  expect_sizes({{{0x55}, 0},              // push rbp
                {{0x48, 0x89, 0xe5}, 8},  // mov rbp, rsp
                {{0xff, 0xd0}, kNone},    // call rax
                {{0xc9}, kNone},          // leave
                {{0xc3}, 0}},             // ret
               true);
}

TEST(Instructions, AReturnAddressFollowsACall) {
  const std::vector<uint8_t> code = {0x42, 0xff, 0x14, 0xe0,  // call [rax + r12 * 8]
                                     0x48, 0x89, 0x03,        // mov [rbx], rax
                                     0xe8, 0,    0,    0,    0};
  for (size_t offset = 0; offset <= code.size(); ++offset) {
    EXPECT_EQ(follows_call(code, offset), offset == 4 || offset == 12) << offset;
  }
}

}  // namespace
}  // namespace hotline::beam
