// Targets that we do not trust. See docs/security.md.

#include <elf.h>

#include <filesystem>
#include <random>
#include <span>

#include "record/ways.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

using Hostile = RecordingEachWay;
INSTANTIATE_TEST_SUITE_P(, Hostile, ::testing::Values(kBpf, kPerf, kPtraceByTimer), way_name);

TEST_P(Hostile, AFifoOrALinkInPlaceOfALibrary) {
  const std::string hostile = program("hostile");
  for (const Arguments& link_to : {Arguments{}, {"/dev/zero"}, {plugin("secret")}}) {
    std::filesystem::remove(scratch.path("apple.so"));
    const Child target(Arguments{hostile, "swap", plugin("apple")} + link_to, run_options());
    target.wait_for("started");
    ASSERT_EQ(try_record({"-d", "0.2", "-p", target.pid_text()}).status, 0);
    const Stacks stacks(file());
    EXPECT_GT(stacks.count("main;swap_library"), 0) << stacks;
    EXPECT_EQ(stacks.count("secret"), 0) << stacks;
  }
}

TEST_P(Hostile, ALibraryCutShortWhileWeHaveItMapped) {
  const std::string library = plugin("apple");
  std::filesystem::resize_file(library, 4 << 20);
  std::filesystem::permissions(library, std::filesystem::perms::all);
  EXPECT_GT(record({program("hostile"), "shrink", library}).share("main;shrink_library"), 80);
}

TEST_P(Hostile, AStackOfGarbage) {
  EXPECT_GT(record({program("hostile"), "garbage"}).share("garbage_stack"), 50);
}

TEST_P(Hostile, ThousandsOfMappingsAndANameWithEscapeCodes) {
  const Result result = try_record({"--", program("hostile"), "mappings"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_GT(Stacks(file()).count("main;many_mappings"), 100);
  EXPECT_THAT(run_hotline({"report", "--by", "thread", file()}).out,
              ::testing::AllOf(HasSubstr("\\x1b]0"), Not(HasSubstr("\033"))));
}

// The loader reads no section headers, so a program runs well with absurd ones.
TEST_P(Hostile, AbsurdSectionHeaders) {
  program("split");
  const std::string sound = scratch.read("split");
  std::mt19937_64 random(1);
  for (int attempt = 0; attempt < 6; ++attempt) {
    std::string damaged = sound;
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(damaged.data());
    for (Elf64_Shdr& section :
         std::span(reinterpret_cast<Elf64_Shdr*>(&damaged[header->e_shoff]), header->e_shnum)) {
      if (random() % 4 == 0) section.sh_size = random() >> random() % 64;
      if (random() % 4 == 0) section.sh_offset = random() >> random() % 64;
      if (random() % 4 == 0) section.sh_link = random();
      if (random() % 8 == 0) section.sh_flags |= SHF_COMPRESSED;
    }
    EXPECT_GT(record({scratch.write("split", damaged), "0.05"}).total(), 0);
  }
}

}  // namespace
}  // namespace hotline::testing
