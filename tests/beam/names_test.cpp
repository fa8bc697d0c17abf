#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "runtimes/beam/terms/names.h"
#include "runtimes/beam/vm/schedulers.h"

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

}  // namespace
}  // namespace hotline::beam
