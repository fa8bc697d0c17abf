#include <gmock/gmock.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <random>
#include <set>

#include "capture/live_copier.h"
#include "capture/wire_codec.h"
#include "php_support.h"
#include "pipeline/namer.h"
#include "pipeline/pipeline.h"
#include "process/procfs.h"
#include "runtimes/php/opcodes/opcodes.h"
#include "runtimes/php/php.h"

// A real PHP is stopped for good, and garbage is written over the very memory that a sample of it uses.

namespace hotline::testing {
namespace {

struct StoppedPhp : RecipeFollower {
  StoppedPhp(const Arguments& command, bool as_server) : child(command), pid(child.pid()) {
    child.wait_for("ready");
    if (as_server) {  // Any name but "cli" is a server's.
      const Address name =
          read_maps(pid)[0].start + raw(ElfFile::open(command[0])->find_export("sapi_module")->address);
      write(name, *LiveMemory(pid).read<Address>(name) + 1);
    }
    runtimes.push_back(php::traits().make());
    pipeline.emplace(runtimes, Pipeline::Options{.live = true, .follower = this});
    pipeline->processes().get(pid);
    for (const MapsEntry& entry : read_maps(pid)) {
      if (entry.path == "[stack]") bounds.main_stack_top = entry.end - 8;
    }
    ptrace(PTRACE_SEIZE, pid, nullptr, nullptr);
    ptrace(PTRACE_INTERRUPT, pid, nullptr, nullptr);
    waitpid(pid, nullptr, 0);
    user_regs_struct all{};
    ptrace(PTRACE_GETREGS, pid, nullptr, &all);
    for (const auto& [name, value] : {std::pair(Register::rip, all.rip),
                                      {Register::rsp, all.rsp},
                                      {Register::rbp, all.rbp},
                                      {Register::r14, all.r14},
                                      {Register::r15, all.r15}}) {
      registers.set(name, value);
    }
  }

  void set_recipe(uint32_t /*pid*/, const Recipe& latest) override { recipe = latest; }
  void drop_recipe(uint32_t /*pid*/) override {}
  void set_thread_values(uint32_t /*pid*/, uint32_t /*tid*/,
                         const Recipe::ThreadValues& /*values*/) override {}

  Snapshot take() {
    return decoder.decode(copier.copy({.pid = pid, .tid = pid, .registers = registers}, bounds, &recipe, {}));
  }

  void write(Address address, uint64_t value) const {
    const iovec local{&value, sizeof value};
    const iovec remote{reinterpret_cast<void*>(address), sizeof value};
    process_vm_writev(pid, &local, 1, &remote, 1, 0);
  }

  Child child;
  uint32_t pid;
  Runtimes runtimes;
  Recipe recipe;
  std::optional<Pipeline> pipeline;
  Registers registers;
  StackBounds bounds;
  LiveCopier copier;
  WireDecoder decoder;
};

constexpr const char* kDeepInside = R"(<?php
  class A { function run($f) { array_map($f, [1]); } }
  function inner() { (new A)->run(function () { eval('echo "ready"; for (;;);'); }); yield; }
  function outer() { yield from inner(); }
  (new Fiber(function () { outer()->current(); }))->start();
)";

using Word = std::pair<Address, uint64_t>;

// All but the stack, and the words that the runtime checks the layout by: it would rightly give up.
std::vector<Word> words_of(const Snapshot& snapshot) {
  std::vector<Word> words;
  for (const MemoryPiece& piece : snapshot.memory.subspan(1)) {
    for (Address at = (piece.start + 7) & ~Address{7}; at + 8 <= piece.start + piece.bytes.size(); at += 8) {
      const uint64_t value = *SnapshotMemory({&piece, 1}).word(at);
      if (php::opcode_name(value >> 32) != "ZEND_HANDLE_EXCEPTION") words.emplace_back(at, value);
    }
  }
  return words;
}

void sample_with_garbage(StoppedPhp& php, const std::vector<Word>& words, std::mt19937_64& random) {
  const auto any_word = [&] { return words[random() % words.size()]; };
  std::vector<Word> damaged(1 + random() % 30);
  for (Word& word : damaged) {
    word = any_word();
    const uint64_t garbage[] = {0,
                                UINT64_MAX,
                                random(),
                                any_word().first,
                                any_word().second,
                                word.first - 8 * (random() % 20),  // Makes rings of lists.
                                word.second ^ (uint64_t{1} << random() % 64)};
    php.write(word.first, garbage[random() % std::size(garbage)]);
  }
  php.pipeline->on_snapshot(php.take());
  for (const auto& [address, value] : damaged) php.write(address, value);
}

std::string default_stack(const Profile& profile, const Sample& sample) {
  std::string names;
  for (StackId id = sample.stack; id != StackId::none; id = profile[id].caller) {
    if (!profile[id].vm_frame)
      names.insert(0, ";" + profile[profile[profile[profile[id].location].frames[0].function].name]);
  }
  return names;
}

class PhpGarbage : public ::testing::TestWithParam<std::tuple<bool, bool>> {};

TEST_P(PhpGarbage, NeverCrashesOrHangsUs) {
  constexpr int kCleanSamples = 150;  // Enough for the runtime to settle on its final recipe.
  constexpr int kDamagedSamples = 1500;
  const auto [as_server, with_opcache] = GetParam();
  const Php debian{"8.2"};
  const Scratch scratch;
  StoppedPhp php(Arguments{debian.program(), "-n"} + (with_opcache ? debian.with_opcache() : Arguments{}) +
                     Arguments{scratch.write("deep.php", kDeepInside)},
                 as_server);
  const std::vector<Word> words = words_of(php.take());
  for (int i = 0; i < kCleanSamples; ++i) php.pipeline->on_snapshot(php.take());
  std::mt19937_64 random(1);
  for (int i = 0; i < kDamagedSamples; ++i) sample_with_garbage(php, words, random);

  Namer namer;
  namer.apply(php.pipeline->take_batch());
  const Profile& profile = namer.profile();
  EXPECT_THAT(php.pipeline->notes(), ::testing::IsEmpty());
  ASSERT_EQ(profile.samples.size(), size_t{kCleanSamples + kDamagedSamples});
  EXPECT_THAT(default_stack(profile, profile.samples[kCleanSamples - 1]),
              ::testing::StartsWith(";deep.php;Fiber::start;{closure};Generator::current;outer;inner;A::run;"
                                    "array_map;{closure};deep.php("));
  // The damage was where it counts.
  std::set<StackId> stacks;
  for (const Sample& sample : profile.samples) stacks.insert(sample.stack);
  EXPECT_GT(stacks.size(), 50U);
}

INSTANTIATE_TEST_SUITE_P(Php, PhpGarbage, ::testing::Combine(::testing::Bool(), ::testing::Bool()));

}  // namespace
}  // namespace hotline::testing
