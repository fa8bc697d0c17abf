#include "random_profile.h"

#include <random>

#include "profile/measure.h"

namespace hotline::testing {
namespace {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t below(uint64_t limit) { return engine_() % limit; }
  // Small and huge values are about equally likely.
  template <typename T = uint64_t>
  T any() {
    const uint64_t bits = engine_();
    return static_cast<T>(bits >> below(64));
  }
  bool coin() { return below(2) == 0; }
  template <typename Id, typename Row>
  Id id(const Table<Id, Row>& table) {
    return static_cast<Id>(below(table.size()));
  }
  template <typename Enum>
  Enum up_to(Enum last) {
    return static_cast<Enum>(below(index_of(last) + 1));
  }
  std::string text() {
    std::string bytes(below(12), '\0');
    for (char& byte : bytes) byte = static_cast<char>(engine_());
    return bytes;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace

void grow_as_first_released(Profile& p, uint64_t seed, uint32_t size) {
  Dice dice(seed);
  const auto repeat = [&](uint32_t most, auto add) {
    for (uint64_t count = 1 + dice.below(most); count > 0; --count) add();
  };
  const auto string = [&] { return dice.id(p.strings); };
  p.header = {dice.text(), dice.text(), dice.text(), dice.any(), dice.any(), dice.coin()};
  p.duration = dice.any();
  p.cpu_time = dice.any();
  repeat(size, [&] { p.notes.push_back(dice.text()); });
  repeat(size, [&] { p.strings.add(dice.text()); });
  repeat(size, [&] { p.modules.add({string(), string()}); });
  repeat(size, [&] {
    p.functions.add(
        {string(), string(), dice.any<uint32_t>(), dice.id(p.modules), dice.up_to(RuntimeKind::jit)});
  });
  repeat(size, [&] {
    Location row{dice.id(p.modules), dice.any()};
    repeat(3, [&] {
      row.frames.push_back({dice.id(p.functions), string(), dice.any<uint32_t>(),
                            dice.up_to(FrameKind::truncated), dice.coin(), dice.any<int32_t>(), string(),
                            string()});
    });
    p.locations.add(row);
  });
  repeat(size, [&] {
    p.stacks.add(
        {dice.id(p.stacks), static_cast<LocationId>(1 + dice.below(p.locations.size() - 1)), dice.coin()});
  });
  repeat(size, [&] { p.processes.add({dice.any<uint32_t>(), string(), string()}); });
  repeat(size, [&] { p.threads.add({dice.id(p.processes), dice.any<uint32_t>(), string()}); });
  repeat(size, [&] {
    p.samples.push_back({dice.any(), dice.any<int32_t>(), dice.id(p.stacks), dice.id(p.threads), string(),
                         dice.up_to(ThreadState::waiting)});
  });
  repeat(size, [&] {
    Body row{dice.id(p.functions)};
    row.instructions.resize(dice.below(3));
    for (Instruction& each : row.instructions) {
      each = {dice.any<int32_t>(), dice.any<uint32_t>(), string(), string(), string()};
    }
    p.bodies.push_back(row);
  });
  repeat(size, [&] { p.call_counts.push_back({dice.id(p.functions), dice.any()}); });
  repeat(size, [&] {
    p.code_events.push_back({dice.any(), dice.id(p.processes), dice.id(p.modules), dice.any(), dice.any(),
                             dice.any(), dice.coin()});
  });
  repeat(size, [&] { p.marks.push_back({dice.any(), dice.id(p.threads), string()}); });
  repeat(size, [&] { p.losses.push_back({dice.any(), dice.any(), string()}); });
}

void grow_at_random(Profile& p, uint64_t seed, uint32_t size) {
  grow_as_first_released(p, seed, size);
  Dice dice(~seed);
  p.functions[FunctionId{p.functions.size() - 1}].origin = dice.id(p.strings);
  p.processes[ProcessId{p.processes.size() - 1}].executable = dice.id(p.strings);
  p.locations[LocationId{p.locations.size() - 1}].frames.back().column = dice.any<uint32_t>();
  p.samples.back().wait = dice.up_to(WaitKind::other);
  p.samples.back().label = dice.id(p.strings);
  p.samples.back().owner = dice.id(p.threads);
  measure_named(p, dice.coin() ? "alloc" : "live", "bytes").samples.push_back(p.samples.back());
  p.outcome = {dice.up_to(Outcome::End::signalled), dice.any<uint32_t>()};
  (dice.coin() ? p.outcome.uncounted : p.outcome.settings).push_back({dice.text(), dice.text()});
}

}  // namespace hotline::testing
