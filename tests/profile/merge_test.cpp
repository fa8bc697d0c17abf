#include "profile/merge.h"

#include <gmock/gmock.h>

#include <random>

#include "base/error.h"
#include "profile/builder.h"
#include "profile/measure.h"
#include "profile/recording/layout.h"

namespace hotline::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// A second of one thread, with a sample in each of `functions`.
Profile interval(Nanoseconds start, const std::vector<std::string>& functions) {
  ProfileBuilder builder;
  Profile& profile = builder.profile();
  profile.header = {.event = "cpu-clock", .period = kMillisecond, .start = start};
  profile.duration = profile.cpu_time = kSecond;
  for (const std::string& name : functions) {
    const StackId stack = builder.stack({}, builder.location({named_frame(name, FrameKind::native)}));
    profile.samples.push_back({.time = profile.samples.size(), .stack = stack, .thread = ThreadId{1}});
  }
  profile.threads.add({profile.processes.add({7, builder.string("server")}), 8, builder.string("worker")});
  profile.losses.push_back({0, 3, builder.string("buffer full")});
  builder.note("a note");
  return profile;
}

TEST(Merge, KeepsEachMeasureApartWithItsUnitAndLabels) {
  ProfileMerger merger;
  for (const int64_t second : {101, 100}) {
    Profile part = interval(second * kSecond, {"a"});
    measure_named(part, "alloc", "bytes")
        .samples.push_back({.weight = second, .stack = StackId{1}, .label = part.strings.add("byte[]")});
    merger.add(std::move(part));
  }
  Profile whole = merger.finish();
  EXPECT_EQ(whole.samples.size(), 2);
  EXPECT_FALSE(choose_measure(whole, "live"));
  ASSERT_TRUE(choose_measure(whole, "alloc"));

  std::vector<std::string> seen;
  seen.reserve(whole.samples.size());
  for (const Sample& each : whole.samples) {
    seen.push_back(fmt::format("{} {} {} {}", each.time, each.weight, whole.header.unit, whole[each.label]));
  }
  EXPECT_THAT(seen, ElementsAre("1000000000 101 bytes byte[]", "0 100 bytes byte[]"));
  EXPECT_EQ(whole.header.period, 0);
}

TEST(Merge, KeepsTheWorstKnownEndAndEveryFact) {
  using End = Outcome::End;
  ProfileMerger merger;
  for (const Outcome& outcome :
       {Outcome{End::exited, 0, {{"a JVM", "killed"}}, {{"opcache", "off"}, {"runtimes counted", "1"}}},
        Outcome{End::exited, 3, {}, {{"opcache", "off"}, {"runtimes counted", "1"}}}, Outcome{}}) {
    merger.add({.outcome = outcome});
  }
  const Outcome expected{End::exited,
                         3,
                         {{"a JVM", "killed"}},
                         {{"opcache", "off"}, {"runtimes counted", "1"}, {"runtimes counted", "1"}}};
  EXPECT_TRUE(merger.finish().outcome == expected);
}

TEST(Merge, AlignsByStartAndJoinsEqualRows) {
  ProfileMerger merger;
  merger.add(interval(101 * kSecond, {"b", "c"}));
  merger.add(interval(100 * kSecond, {"a", "b"}));
  const Profile whole = merger.finish();

  std::vector<std::string> seen;
  for (const Sample& sample : whole.samples) {
    const Frame& frame = whole[whole[sample.stack].location].frames[0];
    seen.push_back(fmt::format("{} {} {}", sample.time, whole[whole[frame.function].name],
                               whole[whole[sample.thread].name]));
  }
  EXPECT_THAT(seen, ElementsAre("1000000000 b worker", "1000000001 c worker", "0 a worker", "1 b worker"));
  EXPECT_EQ(whole.header.start, 100 * kSecond);
  EXPECT_EQ(whole.duration, 2 * kSecond);
  EXPECT_EQ(whole.cpu_time, 2 * kSecond);
  EXPECT_EQ(whole.functions.size(), 1 + 3);
  EXPECT_EQ(whole.threads.size(), 1 + 1);
  EXPECT_EQ(whole.losses.at(0).time, kSecond);
  EXPECT_EQ(whole[whole.losses.at(1).reason], "buffer full");
  EXPECT_THAT(whole.notes, ElementsAre("a note"));
}

// The builder finds equal rows in another way.
TEST(Merge, KeepsEachStackOnceAndInTheOrderOfItsFirstPart) {
  std::mt19937 random(1);
  ProfileBuilder expected;
  ProfileMerger merger;
  for (int parts = 0; parts < 20; ++parts) {
    ProfileBuilder part;
    for (int samples = 0; samples < 200; ++samples) {
      std::vector<uint32_t> path(1 + random() % 6);
      for (uint32_t& step : path) step = random() % (2 + parts);
      for (ProfileBuilder* builder : {&part, &expected}) {
        StackId stack{};
        for (const uint32_t step : path) {
          const SiteFrames frames{named_frame(std::to_string(step / 2), FrameKind::native)};
          stack = builder->stack(stack, builder->location(frames), step % 2 != 0);
        }
        builder->profile().samples.push_back({.stack = stack});
      }
    }
    merger.add(std::move(part.profile()));
  }
  EXPECT_TRUE(merger.finish() == expected.profile());
}

// Two of each kind of row, so that every id in the last can be changed to another.
Profile two_of_each() {
  Profile profile;
  for (const char* text : {"a", "b"}) {
    const StringId name = profile.strings.add(text);
    const ModuleId module = profile.modules.add({name, name});
    const FunctionId function = profile.functions.add({name, name, 2, module, {}, name});
    const Frame frame{.function = function, .file = name, .opcode = name, .handler = name};
    const LocationId location = profile.locations.add({module, 2, {frame}});
    profile.stacks.add({StackId{profile.stacks.size() - 1}, location});
  }
  return profile;
}

template <typename Row>
void expect_each_field_to_count(Row& (*row_in)(Profile&), uint32_t (*rows_in)(const Profile&)) {
  recording::for_each_column<Row>([&]<typename Value>(uint32_t field, Value Row::*member, recording::Coding) {
    Profile changed = two_of_each();
    Value& value = row_in(changed).*member;
    value = static_cast<Value>(value == static_cast<Value>(1) ? 0 : 1);
    ProfileMerger merger;
    for (Profile part : {two_of_each(), changed, two_of_each(), changed}) merger.add(std::move(part));
    EXPECT_EQ(rows_in(merger.finish()), 1 + 3) << "column " << field << " of " << typeid(Row).name();
  });
}

TEST(Merge, RowsThatDifferInAnyOneFieldStayApart) {
  const auto locations = [](const Profile& profile) { return profile.locations.size(); };
  expect_each_field_to_count<Module>(
      [](Profile & profile) -> auto& { return profile.modules[ModuleId{2}]; },
      [](const Profile& profile) { return profile.modules.size(); });
  expect_each_field_to_count<Function>(
      [](Profile & profile) -> auto& { return profile.functions[FunctionId{2}]; },
      [](const Profile& profile) { return profile.functions.size(); });
  expect_each_field_to_count<Location>(
      [](Profile & profile) -> auto& { return profile.locations[LocationId{2}]; }, locations);
  expect_each_field_to_count<Frame>(
      [](Profile & profile) -> auto& { return profile.locations[LocationId{2}].frames[0]; }, locations);
  expect_each_field_to_count<Stack>(
      [](Profile & profile) -> auto& { return profile.stacks[StackId{2}]; },
      [](const Profile& profile) { return profile.stacks.size(); });
}

TEST(Merge, NamesThatDifferInOneByteOrInLengthStayApart) {
  Profile part;
  for (size_t length = 1; length <= 20; ++length) {
    part.strings.add(std::string(length, '\0'));
    for (size_t place = 0; place < length; ++place)
      part.strings.add(std::string(length, '\0').replace(place, 1, "\x80"));
  }
  ProfileMerger merger;
  for (int turn = 0; turn < 2; ++turn) merger.add(Profile(part));
  EXPECT_TRUE(merger.finish().strings == part.strings);
}

TEST(Merge, APackedRecordingGivesWhatItsProfileDoes) {
  ProfileMerger from_packed;
  ProfileMerger from_profiles;
  for (const char* late_name : {"b", "c", "b"}) {
    std::string file;
    RecordingWriter writer([&](std::string_view bytes) { file += bytes; });
    Profile profile = interval(kSecond, {"a", "unnamed", late_name});
    writer.flush(profile);
    profile.locations[LocationId{2}].frames.push_back(profile[LocationId{3}].frames[0]);
    writer.finish(profile, {.renamed = {LocationId{2}}});

    PackedRows packed;
    ReadResult read = read_packed_recording(as_bytes(file), {}, packed);
    from_packed.add(Part(std::move(read.profile), std::move(packed)));
    from_profiles.add(read_recording(as_bytes(file), {}, {}).profile);
  }
  const Profile whole = from_packed.finish();
  EXPECT_TRUE(whole == from_profiles.finish());
  EXPECT_EQ(whole.locations.size(), 1 + 5);
  EXPECT_EQ(whole[LocationId{2}].frames.size(), 2);
}

TEST(Merge, SumsDoNotGrowWithTheRequestsOrTheWorkers) {
  ProfileMerger merger({.threads = false, .tasks = false}, 0);
  for (uint32_t request = 1; request <= 100; ++request) {
    Profile part = interval(request * kSecond, {"a", "b"});
    part.threads[ThreadId{1}] = {ProcessId{1}, request, part.strings.add(fmt::format("exec-{}", request))};
    for (Sample& sample : part.samples)
      sample.task = sample.label = part.strings.add(std::to_string(request));
    part.samples[1].weight = request % 2 == 0 ? 3 : -1;
    merger.add(std::move(part));
  }
  std::vector<int64_t> weights;
  std::ranges::transform(merger.finish().samples, std::back_inserter(weights), &Sample::weight);
  EXPECT_THAT(weights, ElementsAre(100, -50, 150));
}

TEST(Merge, RefusesWhatDoesNotAddUp) {
  const auto merging = [](const Header& header) {
    return [header] {
      ProfileMerger merger;
      merger.add(interval(1, {"a"}));
      merger.add({.header = header});
    };
  };
  EXPECT_THAT(merging({.unit = "bytecodes"}), ThrowsMessage<Error>(HasSubstr("its unit is bytecodes")));
  EXPECT_THAT(merging({.event = "page-faults"}), ThrowsMessage<Error>(HasSubstr("its event is page-faults")));
  EXPECT_THAT(merging({.period = 10 * kMillisecond}), ThrowsMessage<Error>(HasSubstr("another rate")));
}

}  // namespace
}  // namespace hotline::testing
