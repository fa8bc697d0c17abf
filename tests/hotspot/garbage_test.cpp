#include <csignal>
#include <random>
#include <sstream>

#include "base/files.h"
#include "hotspot/jdk_test.h"
#include "inspect/inspection.h"
#include "process/procfs.h"
#include "runtimes/hotspot/jvm.h"
#include "unwind/collector.h"
#include "unwind/native_unwinder.h"

namespace hotline::testing {
namespace {

using Random = std::mt19937_64;

// Spoils one word in `rarity`: with noise, a small change, a copy of a neighbour, or its own address.
void garble(Random& random, uint64_t rarity, Address address, std::span<uint8_t> bytes) {
  const size_t words = bytes.size() / 8;
  for (size_t index = random() % rarity; index < words; index += 1 + random() % (2 * rarity)) {
    const auto word_at = [&](size_t at) {
      uint64_t word = 0;
      std::memcpy(&word, &bytes[8 * at], 8);
      return word;
    };
    const uint64_t choices[] = {random(),
                                0,
                                UINT64_MAX,
                                word_at(index) ^ uint64_t{1} << random() % 64,
                                word_at(random() % words),
                                address + 8 * index};
    std::memcpy(&bytes[8 * index], &choices[random() % std::size(choices)], 8);
  }
}

class GarbledMemory final : public Memory {
 public:
  GarbledMemory(const Memory& real, Random& random) : real_(real), random_(random) {}

  bool read_into(Address address, std::span<uint8_t> out) const override {
    if (!real_.read_into(address, out)) return false;
    if (rarity == 0) return true;
    garble(random_, rarity, address, out);
    return random_() % rarity != 0;
  }

  uint64_t rarity = 0;

 private:
  const Memory& real_;
  Random& random_;
};

class QuietHost final : public RuntimeHost {
 public:
  explicit QuietHost(const Target& target) : target_(target) {}

  const Target& target() const override { return target_; }
  void set_recipe(const Recipe& /*recipe*/) override {}
  void set_thread_values(uint32_t /*tid*/, const Recipe::ThreadValues& /*values*/) override {}
  void hurry() override {}
  void note(std::string /*text*/) override {}
  void name_thread(uint32_t /*tid*/, std::string /*name*/) override {}
  void name_program(std::string /*name*/) override {}

 private:
  const Target& target_;
};

struct SleepingThread {
  uint32_t tid = 0;
  Address sp = 0;
  Address pc = 0;
  std::vector<uint8_t> stack = std::vector<uint8_t>(16 << 10);
};

std::vector<SleepingThread> sleeping_threads(const Target& target) {
  std::vector<SleepingThread> threads;
  for (const uint32_t tid : list_threads(target.pid)) {
    std::istringstream text(read_file(fmt::format("/proc/{}/syscall", tid)).value_or(""));
    const std::vector<std::string> fields{std::istream_iterator<std::string>(text), {}};
    if (fields.size() < 3) continue;
    SleepingThread& thread = threads.emplace_back(SleepingThread{
        tid, std::stoull(fields.end()[-2], nullptr, 16), std::stoull(fields.back(), nullptr, 16)});
    thread.stack.resize(target.memory.read_prefix(thread.sp, thread.stack));
  }
  return threads;
}

class GarbageWalker {
 public:
  GarbageWalker(const Target& target, std::vector<CodeRange> code)
      : target_(target), code_(std::move(code)), threads_(sleeping_threads(target)) {}

  // With `rarity` 0 the thread is walked as it is. Returns whether the walk reached the root.
  bool walk(RuntimeProcess& jvm, Random& random, uint64_t rarity) {
    SleepingThread thread = threads_[random() % threads_.size()];
    if (rarity != 0) garble(random, rarity, thread.sp, thread.stack);
    const MemoryPiece piece{thread.sp, thread.stack};
    Snapshot snapshot{.time = clock_now(), .tid = thread.tid, .waiting = true, .memory = {&piece, 1}};
    snapshot.registers.set(Register::rip, thread.pc);
    snapshot.registers.set(Register::rsp, thread.sp);
    if (rarity != 0 && random() % 2 == 0) land_anywhere(random, piece, snapshot.registers);

    std::vector<WalkedFrame> frames;
    Walk walk(snapshot, target_, native_, collector_, frames);
    jvm.begin(walk);
    for (Step step = Step::stepped; step != Step::ended && frames.size() < Walk::kMaxFrames;) {
      step = jvm.step(walk);
      if (step == Step::not_mine) step = walk.step_native();
    }
    jvm.finish(walk);
    // Each frame takes a word of the stack at least.
    EXPECT_LT(frames.size(), thread.stack.size() / 8);
    return walk.truncation().empty();
  }

 private:
  void land_anywhere(Random& random, const MemoryPiece& stack, Registers& registers) const {
    const auto slot = [&] { return stack.start + random() % (stack.bytes.size() / 8) * 8; };
    for (int index = 0; index < kRegisterCount; ++index) {
      registers.set(static_cast<Register>(index),
                    random() % 2 == 0 ? slot() : *SnapshotMemory({&stack, 1}).word(slot()));
    }
    const CodeRange& range = code_[random() % code_.size()];
    registers.set(Register::rip, range.start + random() % (range.size + 1));
    registers.set(Register::rsp, slot());
  }

  const Target& target_;
  std::vector<CodeRange> code_;
  std::vector<SleepingThread> threads_;
  Collector collector_;
  NativeUnwinder native_{collector_};
};

TEST_P(EachJdk, GarbageInMemoryAndSnapshotsCostsOnlyFrames) {
  Child child(java("Waits", {"600000"}));
  child.wait_for("running");
  child.signal(SIGSTOP);
  Inspection process(child.pid());
  const Target& target = process.target();
  const Mapping& libjvm = *std::ranges::find_if(
      target.mappings.all(), [](const Mapping& each) { return each.path.ends_with("libjvm.so"); });
  const hotspot::VmStructs tables(*libjvm.image->elf, libjvm.bias, hotspot::VmMemory(target.memory));
  const auto layout = std::make_shared<hotspot::Layout>(tables, *libjvm.image->elf, release());
  EXPECT_TRUE(layout->code_cycles && layout->redefinitions && layout->stub_list);
  QuietHost host(target);
  GarbageWalker walker(target, process.code_map());
  Random random(release());

  std::map<bool, int> outcomes;
  for (int round = 0; round < 40; ++round) {
    const uint64_t rarity = round == 0 ? 0 : 4 << round % 10;
    GarbledMemory memory(target.memory, random);
    memory.rarity = round % 4 == 1 ? 1000 * rarity : 0;
    try {
      hotspot::Jvm jvm(host, memory, layout, libjvm);
      memory.rarity = rarity;
      for (int count = 0; count < 150; ++count) ++outcomes[walker.walk(jvm, random, rarity)];
      if (round % 8 == 1) jvm.code_map();
    } catch (const hotspot::BadStructure&) {
      EXPECT_NE(rarity, 0);
    }
  }
  EXPECT_GT(outcomes[true], 100);
  EXPECT_GT(outcomes[false], 1000);
}

}  // namespace
}  // namespace hotline::testing
