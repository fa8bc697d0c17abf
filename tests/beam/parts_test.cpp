#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "runtimes/beam/code/x86_64.h"
#include "runtimes/beam/terms/names.h"
#include "runtimes/beam/vm/schedulers.h"
#include "unwind/code/frame_sizes.h"

namespace hotline::beam {
namespace {

TEST(Names, ErlangQuotesAsItsShellDoes) {
  EXPECT_EQ(function_name("lists", "foldl", 3), "lists:foldl/3");
  EXPECT_EQ(function_name("m", "-f/1-fun-0-", 2), "m:'-f/1-fun-0-'/2");
  EXPECT_EQ(function_name("erlang", "and", 2), "erlang:'and'/2");
  EXPECT_EQ(function_name("été", "Ét'é", 0), R"(été:'Ét\'é'/0)");
  EXPECT_EQ(atom_name("node@host"), "node@host");
  EXPECT_EQ(atom_name(""), "''");
}

TEST(Names, ElixirWritesAsItsStackTracesDo) {
  EXPECT_EQ(function_name("Elixir.Enum", "reduce", 3), "Enum.reduce/3");
  EXPECT_EQ(function_name("Elixir.A.B", "valid?", 1), "A.B.valid?/1");
  EXPECT_EQ(function_name("Elixir.Kernel", "<>", 2), "Kernel.<>/2");
  EXPECT_EQ(function_name("Elixir.A", "-run!/2-fun-0-", 1), "anonymous fn/1 in A.run!/2");
  EXPECT_EQ(function_name("Elixir.A", "MACRO-if", 3), R"(A."MACRO-if"/3)");
  EXPECT_EQ(function_name("Elixir.odd", "f", 0), R"(:"Elixir.odd".f/0)");
  EXPECT_EQ(atom_name("Elixir.MyApp.Server"), "MyApp.Server");
}

TEST(Names, AnyAtomsGiveAName) {
  EXPECT_TRUE(rc::check([](const std::string& module, const std::string& function, bool elixir) {
    RC_ASSERT(function_name((elixir ? "Elixir." : "") + module, function, 7).find("/7") != std::string::npos);
  }));
}

TEST(Names, APidIsUnpermutedForAnyTableSize) {
  EXPECT_TRUE(rc::check([] {
    const uint64_t size = uint64_t{1} << *rc::gen::inRange(10, 28);
    const auto number = *rc::gen::inRange<uint64_t>(0, 1 << 28);
    const auto serial = *rc::gen::inRange<uint64_t>(0, 1000);
    const uint64_t data = serial << 28 | number;
    const uint64_t slot = data % (size / 8) * 8 + data % size / (size / 8);
    const Term pid = (data - data % size + slot) << 4 | 3;
    RC_ASSERT(pid_name(pid, {.pids_are_permuted = true, .pid_number_bits = 28}, size) ==
              "<0." + std::to_string(number) + "." + std::to_string(serial) + ">");
  }));
}

TEST(Schedulers, AreKnownByTheirThreadNames) {
  EXPECT_EQ(scheduler_of_thread("12_scheduler"), (SchedulerId{SchedulerKind::normal, 12}));
  EXPECT_EQ(scheduler_of_thread("100_dirty_cpu_s"), (SchedulerId{SchedulerKind::dirty_cpu, 100}));
  EXPECT_EQ(scheduler_of_thread("erts_dios_3"), (SchedulerId{SchedulerKind::dirty_io, 3}));
  for (const char* other : {"1_aux", "0_poller", "erts_poll_0", "erts_sched_", ""}) {
    EXPECT_EQ(scheduler_of_thread(other), std::nullopt) << other;
  }
}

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
