#include <gmock/gmock.h>
#include <sys/mman.h>

#include <csignal>
#include <numeric>
#include <thread>

#include "base/error.h"
#include "capture/capture.h"
#include "capture/recipe_set.h"
#include "capture/wire_codec.h"
#include "support/run.h"
#include "support/scratch.h"
#include "unwind/snapshot_memory.h"

namespace hotline::testing {
namespace {

using ::testing::ElementsAre;

struct HeapFrame {
  uint64_t generation;
  uint64_t depth;
  Address caller;
};

class ListChecker final : public EventSink {
 public:
  explicit ListChecker(Address head) : head_(head) {}
  void on_event(Nanoseconds /*time*/, const Event& /*event*/) override {}
  void on_snapshot(const Snapshot& snapshot) override {
    const SnapshotMemory memory(snapshot.memory);
    // The ABI has the thread pointer point to itself.
    const bool has_thread = memory.word(snapshot.thread_pointer) == snapshot.thread_pointer;
    if (snapshot.followed_recipe) ++(has_thread && is_whole(memory) ? whole : torn);
  }

  int whole = 0;
  int torn = 0;

 private:
  bool is_whole(const SnapshotMemory& memory) const {
    auto frame = memory.read<HeapFrame>(memory.word(head_).value_or(0));
    if (!frame) return false;
    const uint64_t generation = frame->generation;
    for (uint64_t depth = generation % 40; frame && frame->generation == generation && frame->depth == depth;
         --depth) {
      if (depth == 0) return frame->caller == 0;
      frame = memory.read<HeapFrame>(frame->caller);
    }
    return false;
  }

  Address head_;
};

class HeapList : public ::testing::TestWithParam<BackEnd> {};
INSTANTIATE_TEST_SUITE_P(, HeapList, ::testing::Values(BackEnd::bpf, BackEnd::ptrace));

TEST_P(HeapList, IsNeverTornFromAnotherCore) {
  if (GetParam() == BackEnd::bpf && !is_root()) GTEST_SKIP() << "needs root";
  const Scratch scratch;
  const Child target({scratch.compile("tests/capture/programs/heap_frames.c", "vm")}, {.cpu = 0});
  target.wait_for("started");
  const Address head = std::stoull(target.out(), nullptr, 16);
  Recipe recipe;
  const auto root = head;
  recipe.copy(root, 0, 8);
  recipe.copy(recipe.thread_pointer(), 0, 8);
  recipe.follow(recipe.load(root, 0), offsetof(HeapFrame, caller), 100,
                [&](Recipe::Value frame) { recipe.copy(frame, 0, sizeof(HeapFrame)); });

  sigset_t signals{};
  sigaddset(&signals, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  ListChecker checker(head);
  std::thread([&] {
    cpu_set_t other_core{};
    CPU_SET(1, &other_core);
    sched_setaffinity(0, sizeof other_core, &other_core);
    Capture capture({.back_end = GetParam(),
                     .event = EventSpec::parse("cpu-clock", 5000, std::nullopt),
                     .rate_is_chosen = true},
                    {.pids = {static_cast<uint32_t>(target.pid())}});
    capture.set_recipe(target.pid(), recipe);
    eventually([&] { return capture.drain(checker), checker.whole + checker.torn >= 3000; });
  }).join();
  EXPECT_GE(checker.whole, 3000);
  EXPECT_EQ(checker.torn, 0);
}

// Follows recipes in this very process.
class Following : public ::testing::Test {
 protected:
  SnapshotMemory follow(const Recipe& recipe, const Recipe::ThreadValues& values = {}) {
    Snapshot start{.tid = static_cast<uint32_t>(gettid())};
    start.registers.set(Register::r14, address_of(words[14]));
    start.thread_pointer = address_of(words[30]);
    StackBounds none;
    snapshot = decoder.decode(copier.copy(start, none, &recipe, values));
    return SnapshotMemory(snapshot.memory);
  }
  // Which of the first words were copied.
  std::vector<int> copied(const Recipe& recipe, const Recipe::ThreadValues& values = {}) {
    const SnapshotMemory memory = follow(recipe, values);
    std::vector<int> indexes;
    for (int i = 0; i < 300; ++i) {
      if (memory.word(address_of(words[i])) == words[i]) indexes.push_back(i);
    }
    return indexes;
  }
  static Address address_of(const uint64_t& word) { return reinterpret_cast<Address>(&word); }
  void SetUp() override { std::iota(words.begin(), words.end(), 0x1122334400000000); }

  std::vector<uint64_t> words = std::vector<uint64_t>(100'000);
  LiveCopier copier;
  WireDecoder decoder;
  Snapshot snapshot;
};

TEST_F(Following, StartsFromRegistersAndThreadValuesAndSkipsBadRoots) {
  Recipe recipe;
  recipe.copy(0xdead0000, 0, 8);
  recipe.copy(recipe.load(0, 8), 0, 8);
  recipe.copy(recipe.from_register(Register::r14), 8, 8);
  recipe.copy(recipe.thread_value(1), -8, 8);
  const SnapshotMemory memory = follow(recipe, {0, address_of(words[50])});
  EXPECT_EQ(snapshot.memory.size(), 2);
  EXPECT_EQ(memory.word(address_of(words[15])), words[15]);
  EXPECT_EQ(memory.word(address_of(words[49])), words[49]);
}

TEST_F(Following, TestsNarrowLoads) {
  Recipe recipe;
  const auto base = address_of(words[0]);
  const auto seven = recipe.load(base, 7 * 8, 4);
  recipe.when(seven, Recipe::Test::equal, 7, [&] { recipe.copy(base, 8, 8); });
  recipe.when(seven, Recipe::Test::below, 7, [&] { recipe.copy(base, 80, 8); });
  const SnapshotMemory memory = follow(recipe);
  EXPECT_TRUE(memory.word(address_of(words[1])));
  EXPECT_FALSE(memory.word(address_of(words[10])));
}

TEST_F(Following, ComputesWithLoadedValuesAndTheThreadPointer) {
  Recipe recipe;
  const Address base = address_of(words[0]);
  const auto five = recipe.load(base, 5 * 8, 1);
  recipe.copy(recipe.add(base, five, 16), 0, 8);
  recipe.copy(recipe.add(recipe.thread_pointer(), five, -8), 0, 8);
  recipe.copy(recipe.add(base, recipe.bits(recipe.load(base, 0), 0xff, 32), 8), 0, 8);
  recipe.copy(recipe.add(base, recipe.load(base, 0xff * 8, 8, 0x70), 8), 0, 8);
  EXPECT_THAT(copied(recipe), ElementsAre(10, 25, 0x44, 0x70));
}

TEST_F(Following, TakesOneOfTwoBranchesAndRepeatsWithinABound) {
  for (const int most : {2, 100}) {
    Recipe recipe;
    const Recipe::Variable at = recipe.variable(address_of(words[0]));
    recipe.repeat_while(at, Recipe::Test::below, address_of(words[3]), most, [&] {
      recipe.when(
          recipe.load(at, 0, 1), Recipe::Test::equal, 1, [&] { recipe.copy(at, 800, 8); },
          [&] { recipe.copy(at, 0, 8); });
      recipe.assign(at, recipe.add(at, 8));
    });
    EXPECT_EQ(copied(recipe), (most == 2 ? std::vector{0, 101} : std::vector{0, 2, 101}));
  }
}

TEST_F(Following, ABodyGivesItsSlotsBack) {
  Recipe recipe;
  const Recipe::Variable at = recipe.variable(address_of(words[0]));
  std::optional<Recipe::Value> escaped;
  for (int i = 0; i < RECIPE_SLOTS; ++i)
    recipe.when(at, Recipe::Test::different, 0, [&] { recipe.assign(at, *(escaped = recipe.add(at, 8))); });
  recipe.copy(at, 0, 8);
  EXPECT_THAT(copied(recipe), ElementsAre(RECIPE_SLOTS));
  EXPECT_THROW(recipe.copy(*escaped, 0, 8), Error);
  recipe.variable(0);
  EXPECT_THROW(recipe.copy(*escaped, 0, 8), Error);
}

// An Error costs the process its runtime, where any other exception would end the recording.
TEST(Recipes, WhatDoesNotFitIsAnError) {
  const auto overflow = [](const std::function<void(Recipe&, int)>& add) {
    Recipe recipe;
    for (int i = 0; i < RECIPE_MAX_STEPS; ++i) add(recipe, i);
  };
  EXPECT_THROW(overflow([](Recipe& recipe, int) { recipe.copy(0, 0, 8); }), Error);
  EXPECT_THROW(overflow([](Recipe& recipe, int i) { recipe.copy(i, 0, 8); }), Error);
  EXPECT_THROW(overflow([](Recipe& recipe, int) { recipe.variable(0); }), Error);
}

TEST_F(Following, EachRuntimeOfAProcessKeepsItsRecipeAndItsThreadValues) {
  // Copies a list of two nodes from `first`, and the word that its thread value points to.
  const auto recipe_from = [&](int first) {
    words[first] = address_of(words[first + 2]);
    words[first + 2] = 0;
    Recipe recipe;
    recipe.follow(address_of(words[first]), 0, 9, [&](auto node) { recipe.copy(node, 0, 8); });
    recipe.copy(recipe.thread_value(0), 0, 8);
    return recipe;
  };
  RecipeSet set;
  set.set_thread_values(7, 1, {address_of(words[70])});
  set.set(4, recipe_from(40));
  set.set(7, recipe_from(10));
  const Recipe::ThreadValues values = set.set_thread_values(4, 1, {address_of(words[80])});
  EXPECT_THAT(copied(set.set(7, recipe_from(20)), values), ElementsAre(20, 22, 40, 42, 70, 80));
  EXPECT_THROW(set.set(9, recipe_from(50)), Error);
  EXPECT_THAT(copied(*set.remove(4), values), ElementsAre(20, 22, 70));
}

TEST_F(Following, ABlockGoesOnPastAHole) {
  auto* pages =
      static_cast<uint8_t*>(mmap(nullptr, 3 * kPageSize, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + kPageSize, kPageSize, PROT_NONE);
  Recipe recipe;
  const auto start = reinterpret_cast<Address>(pages) + 100;
  recipe.copy_block(start, recipe.add(start, 2 * kPageSize), 1 << 16);
  follow(recipe);
  ASSERT_EQ(snapshot.memory.size(), 2);
  EXPECT_EQ(snapshot.memory[0].bytes.size(), kPageSize - 100);
  EXPECT_EQ(snapshot.memory[1].bytes.size(), 100);
  munmap(pages, 3 * kPageSize);
}

TEST_F(Following, SkipsOnlyPlainNodesOfTheBlock) {
  // Each node is a field and a link, and has a word of its own further on, copied if the node is visited.
  constexpr size_t kNodes = 12;
  constexpr size_t kInBlock = 10;
  constexpr size_t kFurther = 1000;
  const uint64_t fields[kNodes] = {5, 0x106, 7, 6, 4, 5, 5, 6, 6, 5, 5, 5};
  for (size_t i = 0; i < kNodes; ++i) {
    words[2 * i] = fields[i];
    words[2 * i + 1] = i + 1 < kNodes ? address_of(words[2 * i + 2]) : 0;
  }
  for (const size_t in_block : {kInBlock, kNodes}) {
    Recipe recipe;
    const auto first = address_of(words[0]);
    recipe.copy_block(first, recipe.add(first, 16 * in_block), 1 << 10);
    const Recipe::PlainNodes plain{.mask = 0xff, .low = 5, .count = 2};
    recipe.follow(first, 8, 100, [&](Recipe::Variable node) {
      recipe.skip_nodes(node, 8, plain);
      recipe.copy(node, 8 * kFurther, 8);
    });
    const SnapshotMemory memory = follow(recipe);
    for (size_t i = 0; i < kNodes; ++i) {
      const bool is_visited = i == 2 || i == 4 || i >= in_block || i == kNodes - 1;
      EXPECT_EQ(memory.word(address_of(words[2 * i + kFurther])).has_value(), is_visited) << i;
    }
  }
}

TEST_F(Following, ACycleOrAHugeCopyIsCutAndSaysSo) {
  words[0] = address_of(words[0]);
  Recipe cycle;
  cycle.follow(words[0], 0, UINT32_MAX, [&](Recipe::Value node) { cycle.copy(node, 0, 8); });
  follow(cycle);
  EXPECT_TRUE(snapshot.recipe_cut);

  Recipe huge;
  huge.copy(words[0], 0, 8 * words.size());
  EXPECT_TRUE(follow(huge).word(address_of(words[1000])));
  EXPECT_TRUE(snapshot.recipe_cut);
}

}  // namespace
}  // namespace hotline::testing
