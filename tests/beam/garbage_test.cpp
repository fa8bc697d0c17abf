#include <sys/wait.h>

#include <csignal>
#include <random>

#include "otp.h"
#include "pipeline/pipeline.h"
#include "runtimes/beam/node.h"
#include "runtimes/beam/vm/discovery.h"

// A real node, stopped in the middle of its work, is read through a memory that damages what it gives.

namespace hotline::testing {
namespace {

class Damage {
 public:
  // About one word in `rarity` changes, always in the same way for one seed; none if that is 0.
  void set(uint64_t seed, uint64_t rarity) {
    seed_ = seed;
    rarity_ = rarity;
  }

  void apply(Address address, std::span<uint8_t> bytes) const {
    for (size_t at = -address % 8; rarity_ != 0 && at + 8 <= bytes.size(); at += 8) {
      uint64_t hash = (address % (1 << 20) + at + (seed_ << 20)) * 0x9e3779b97f4a7c15;
      hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9;
      if ((hash >> 32) % rarity_ != 0) continue;
      uint64_t word = 0;
      std::memcpy(&word, &bytes[at], 8);
      // The last three make cycles of pointers, lists and tuples.
      const uint64_t choices[] = {0,
                                  ~uint64_t{0},
                                  hash,
                                  word + 8,
                                  word ^ 1U << hash % 31,
                                  address + at,
                                  address + at - 7,
                                  address + at + 2};
      std::memcpy(&bytes[at], &choices[hash >> 8 & 7], 8);
    }
  }

 private:
  uint64_t seed_ = 0;
  uint64_t rarity_ = 0;
};

class DamagedMemory final : public Memory {
 public:
  DamagedMemory(uint32_t pid, const Damage& damage) : live_(pid), damage_(damage) {}
  bool read_into(Address address, std::span<uint8_t> out) const override {
    if (!live_.read_into(address, out)) return false;
    damage_.apply(address, out);
    return true;
  }

 private:
  LiveMemory live_;
  const Damage& damage_;
};

using beam::Emulator;

class RuntimeOnMemory final : public Runtime {
 public:
  RuntimeOnMemory(const Memory& memory, Emulator& found) : memory_(memory), found_(found) {}
  std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const override {
    if (!mapping.path.ends_with("/beam.smp")) return nullptr;
    const ElfSegment& data = mapping.image->elf->segments().back();
    found_ = {&beam::release_of(*mapping.image->elf), mapping.from_elf(data.address), data.memory_size};
    return beam::await_node(host, memory_, found_);
  }

 private:
  const Memory& memory_;
  Emulator& found_;
};

class Garbage : public OnDebian {
 protected:
  void SetUp() override {
    OnDebian::SetUp();
    if (IsSkipped()) return;
    prepare_callers();
    node_.emplace(callers(60'000, {"by_proc_lib"}, {"+S", "1"}), options_);
    node_->wait_for("by_proc_lib is");
    memory_.emplace(node_->pid(), damage_);
    runtimes_.push_back(std::make_unique<RuntimeOnMemory>(*memory_, emulator_));

    Pipeline pipeline(runtimes_, {.live = true});
    ObservedProcess& process = pipeline.processes().get(node_->pid());
    code_ = process.code_map();
    for (const auto& [tid, name] : process.target().thread_names) {
      if (name == "1_scheduler") tid_ = tid;
    }
    vm_ = beam::discover_vm(*emulator_.release, *memory_, emulator_.data, emulator_.data_size);
    ASSERT_TRUE(eventually([&] { return stop_in_a_process(); }));
  }

  // Lets the node run on if it was caught between two processes.
  bool stop_in_a_process() {
    node_->signal(SIGSTOP);
    siginfo_t stop{};
    waitid(P_PID, node_->pid(), &stop, WSTOPPED);
    if (copy_running_process()) {
      Pipeline pipeline(runtimes_, {.live = true});
      pipeline.processes().get(node_->pid());
      pipeline.poll_all();
      std::mt19937_64 random(1);
      for (int sample = 0; sample < 20; ++sample) {
        if (walk_at_random(pipeline, random, Damage{}).task != StringId::none) return true;
      }
    }
    node_->signal(SIGCONT);
    return false;
  }

  // Takes what the recipe would.
  bool copy_running_process() {
    const Address record = vm_->schedulers.find({.number = 1}, *memory_).value_or(0);
    scheduler_ = memory_->read<beam::SchedulerRecord>(record).value_or(beam::SchedulerRecord{});
    const auto field = [&](uint32_t offset) {
      return memory_->read<Address>(scheduler_.process + offset).value_or(0);
    };
    stack_top_ = field(vm_->process.stack_top);
    copies_.clear();
    for (const auto& [start, size] : {std::pair<Address, size_t>{vm_->purger_reductions, 8},
                                      {record, sizeof scheduler_},
                                      {scheduler_.process, vm_->process.size()},
                                      {scheduler_.c_stack_top - 512, 1024},
                                      {stack_top_ - 64, field(vm_->process.stack_end) - stack_top_ + 64}}) {
      auto bytes = memory_->read_bytes(start, size);
      if (!bytes) return false;
      copies_.emplace_back(start, std::move(*bytes));
    }
    return scheduler_.process != 0;
  }

  // A sample at any address of generated code, on either stack.
  Pipeline::WalkedStack walk_at_random(Pipeline& pipeline, std::mt19937_64& random,
                                       const Damage& damage) const {
    auto copies = copies_;
    std::vector<MemoryPiece> pieces;
    for (auto& [start, bytes] : copies) {
      damage.apply(start, bytes);
      pieces.push_back({start, bytes});
    }
    Snapshot snapshot{.time = clock_now(), .pid = static_cast<uint32_t>(node_->pid()), .tid = tid_};
    snapshot.memory = pieces;
    snapshot.followed_recipe = true;
    const CodeRange& range = code_[random() % (random() % 2 == 0 ? 150 : 3000)];
    snapshot.registers.set(Register::rip, range.start + random() % range.size);
    snapshot.registers.set(Register::rsp,
                           random() % 2 == 0 ? scheduler_.c_stack_top : stack_top_ - random() % 8 * 8);
    snapshot.registers.set(Register::rbx, scheduler_.c_stack_top + 128);
    snapshot.registers.set(Register::rbp, random() % 4 == 0 ? random() : stack_top_);
    return pipeline.walk(snapshot);
  }

  Damage damage_;
  std::optional<Child> node_;
  std::optional<DamagedMemory> memory_;
  Emulator emulator_;
  Runtimes runtimes_;
  std::unique_ptr<beam::Vm> vm_;
  std::vector<CodeRange> code_;
  uint32_t tid_ = 0;
  beam::SchedulerRecord scheduler_{};
  Address stack_top_ = 0;
  std::vector<std::pair<Address, std::vector<uint8_t>>> copies_;
};

TEST_F(Garbage, NeverCrashesOrHangsTheReader) {
  constexpr uint64_t kRarities[] = {2, 10, 100, 1000, 10000};
  int refusals = 0;
  int with_task = 0;
  for (uint64_t seed = 1; seed <= 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    Pipeline pipeline(runtimes_, {.live = true, .measures_memory = seed % 10 == 3 || seed == 6});
    ObservedProcess& process = pipeline.processes().get(node_->pid());
    // The damage begins before the VM is found, or after.
    damage_.set(seed, seed % 2 == 0 ? kRarities[seed % 5] : 0);
    pipeline.poll_all();
    damage_.set(seed, kRarities[seed % 5]);
    for (int sample = 0; sample < 300; ++sample) {
      Damage to_snapshot;
      to_snapshot.set(random(), 20);
      if (sample % 50 == 0) pipeline.next_round();
      const Pipeline::WalkedStack walked = walk_at_random(pipeline, random, to_snapshot);
      EXPECT_NE(walked.stack, StackId::none);
      with_task += walked.task != StringId::none;
    }
    process.symbolize(code_[random() % code_.size()].start);
    if (seed % 7 == 0) process.code_map();
    pipeline.settle();
    refusals += !pipeline.notes().empty();
  }
  // The damage did bite, and yet much got as far as the walk.
  EXPECT_GT(refusals, 0);
  EXPECT_GT(with_task, 1000);
}

}  // namespace
}  // namespace hotline::testing
