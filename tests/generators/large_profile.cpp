// Writes a made-up recording for the benchmarks, with a tenth as many distinct stacks as samples, and a
// tenth as many functions again.
// usage: large_profile FILE branching|unrelated SAMPLES

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "base/output_file.h"
#include "profile/builder.h"
#include "profile/recording.h"

namespace hotline {
namespace {

constexpr uint32_t kLinesInFunction = 3;
constexpr uint32_t kThreads = 8;

std::vector<LocationId> make_locations(ProfileBuilder& builder, size_t functions) {
  std::vector<LocationId> locations;
  for (size_t i = 0; i < functions; ++i) {
    const StringId file = builder.string(fmt::format("src/part{}/unit{}.cpp", i / 500, i / 20));
    const StringId name =
        builder.string(fmt::format("app::part{}::Unit{}::method{}(int)", i / 500, i / 20, i));
    const auto start = static_cast<uint32_t>(i % 20 * 30 + 1);
    const FunctionId function = builder.function(Function{name, file, start, {}, RuntimeKind::native});
    for (uint32_t line = 1; line <= kLinesInFunction; ++line) {
      locations.push_back(builder.location(Location{.frames = {{function, file, start + line}}}));
    }
  }
  return locations;
}

// Branching stacks leave an earlier one near its end, as a program's do. Unrelated ones share only their
// root, which is the hardest case for a tree.
std::vector<StackId> make_stacks(ProfileBuilder& builder, size_t count, bool branching,
                                 std::mt19937& random) {
  const std::vector<LocationId> locations = make_locations(builder, count / 10);
  const StackId root = builder.stack({}, locations[0]);
  std::vector<StackId> stacks;
  while (stacks.size() < count) {
    StackId stack = branching && !stacks.empty() ? stacks[random() % stacks.size()] : root;
    for (auto up = random() % 6; up > 0 && stack != root; --up) stack = builder.profile()[stack].caller;
    const uint32_t known = builder.profile().stacks.size();
    for (auto down = branching ? 1 + random() % 8 : 10 + random() % 21; down > 0; --down) {
      stack = builder.stack(stack, locations[random() % locations.size()]);
    }
    if (index_of(stack) >= known) stacks.push_back(stack);
  }
  return stacks;
}

void write_large_profile(const std::string& path, bool branching, size_t samples) {
  std::mt19937 random(1);
  ProfileBuilder builder;
  Profile& profile = builder.profile();
  const std::vector<StackId> stacks = make_stacks(builder, samples / 10, branching, random);
  const ProcessId process = profile.processes.add({1, builder.string("app")});
  for (uint32_t tid = 1; tid <= kThreads; ++tid)
    profile.threads.add({process, tid, builder.string("worker")});
  std::vector<uint32_t> order(samples);
  for (size_t i = 0; i < samples; ++i) order[i] = i < stacks.size() ? i : random() % stacks.size();
  std::ranges::shuffle(order, random);
  profile.header = {.event = "cpu-clock", .period = kMillisecond};
  for (const uint32_t index : order) {
    profile.duration += kMillisecond / kThreads;
    profile.samples.push_back(
        {.time = profile.duration, .stack = stacks[index], .thread = ThreadId{1 + index % kThreads}});
  }
  OutputFile file(path);
  RecordingWriter([&](std::string_view bytes) { file.write(bytes); }).finish(profile);
  file.publish(OutputFile::Earlier::replace);
}

}  // namespace
}  // namespace hotline

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  hotline::write_large_profile(argv[1], std::string_view(argv[2]) == "branching", std::stoul(argv[3]));
}
