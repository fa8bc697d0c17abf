#include <fmt/core.h>

#include <protozero/pbf_writer.hpp>

#include "base/error.h"
#include "binary/elf_file.h"
#include "fixtures.h"
#include "formats/common/gzip.h"
#include "formats/pprof/write.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;

// A message of numbers, none of them packed.
std::string numbers(const std::vector<std::pair<uint32_t, uint64_t>>& fields) {
  std::string bytes;
  for (const auto& [field, value] : fields) protozero::pbf_writer(bytes).add_uint64(field, value);
  return bytes;
}

std::string part(uint32_t field, const std::string& content) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_bytes(field, content);
  return bytes;
}

// One sample type, "space" in "bytes". `strings` get the indexes from 3 up.
std::string preamble(const std::vector<std::string>& strings) {
  std::string bytes = part(1, numbers({{1, 1}, {2, 2}})) + part(6, "") + part(6, "space") + part(6, "bytes");
  for (const std::string& text : strings) bytes += part(6, text);
  return bytes;
}

// A function and its location, both with the id of the name.
std::string named_location(uint64_t name) {
  return part(5, numbers({{1, name}, {2, name}})) +
         part(4, numbers({{1, name}}) + part(4, numbers({{1, name}})));
}

TEST(Pprof, KeepsLinesInliningThreadsAndTimes) {
  const Profile original = known_profile();
  const Profile copy = open_bytes(write_pprof(original)).profile;
  EXPECT_EQ(folded_text(copy, true), folded_text(original, true));
  EXPECT_EQ(copy.header.unit, "samples");
  EXPECT_EQ(copy.header.period, original.header.period);
  EXPECT_EQ(copy.header.start, original.header.start);
  EXPECT_EQ(copy.duration, original.duration);

  const Location& leaf = copy[copy[copy.samples.at(0).stack].location];
  EXPECT_EQ(leaf.address, 0x1020);
  EXPECT_EQ(copy[copy[leaf.module].build_id], "ab12");
  EXPECT_TRUE(leaf.frames.at(0).inlined && !leaf.frames.at(1).inlined);
  const Sample& request = copy.samples.at(2);
  EXPECT_EQ(
      fmt::format("{} {} {}", copy[copy[request.thread].name], copy[request.thread].tid, copy[request.task]),
      "worker 41 GET /");
  EXPECT_EQ(copy[copy[copy[copy.samples.at(3).stack].caller].location].frames[0].kind, FrameKind::truncated);
}

TEST(Pprof, KeepsOtherUnitsAndWaitingTime) {
  for (const char* unit : {"bytecodes", "bytes", "count"}) {
    Profile profile = known_profile();
    profile.header = {.unit = unit};
    const Profile copy = open_bytes(write_pprof(profile)).profile;
    EXPECT_EQ(copy.header.unit, unit);
    EXPECT_EQ(total_of(copy), 100);
  }
  Profile wall = known_profile();
  wall.header.wall = true;
  wall.samples[0].state = ThreadState::waiting;
  const Profile copy = open_bytes(write_pprof(wall), {.event = "wall"}).profile;
  EXPECT_EQ(copy.samples.at(0).state, ThreadState::waiting);
  EXPECT_EQ(total_of(copy), 100 * kMillisecond);
}

Profile with_allocations() {
  Profile profile = known_profile();
  const StringId label = profile.strings.add("byte[]");
  profile.measures = {{"alloc",
                       "bytes",
                       {{.weight = 4096, .stack = profile.samples[0].stack, .label = label},
                        {.weight = 16, .stack = profile.samples[1].stack}}}};
  return profile;
}

TEST(Pprof, KeepsFurtherMeasuresWithTheirLabels) {
  Profile original = with_allocations();
  original.samples[0].wait = WaitKind::socket;
  const std::string exported = write_pprof(open_bytes(write_pprof(original)).profile);
  const Profile copy = open_bytes(exported).profile;
  EXPECT_EQ(total_of(copy), 100);
  EXPECT_EQ(copy.samples.at(0).wait, WaitKind::socket);
  EXPECT_EQ(copy.measures.size(), 1);
  const Profile allocations = open_bytes(exported, {.event = "alloc"}).profile;
  EXPECT_EQ(allocations.header.unit, "bytes");
  EXPECT_EQ(folded_text(allocations), "main;run 16\nmain;run;mix 4096\n");
  EXPECT_EQ(allocations[allocations.samples.at(0).label], "byte[]");
}

TEST(Pprof, FiltersApplyToEveryMeasure) {
  const Result result = run_hotline({"export", "-", "--format", "pprof", "--ignore", "mix"},
                                    {.input = recording_of(with_allocations())});
  EXPECT_EQ(folded_text(open_bytes(result.out, {.event = "alloc"}).profile), "main;run 16\n");
}

TEST(Pprof, AnExportOfAPartStaysOne) {
  Profile part = known_profile();
  part.outcome.uncounted = {{"process 7", "it was killed"}};
  EXPECT_EQ(open_bytes(write_pprof(part)).profile.outcome.uncounted.at(0).value, "it was killed");
}

TEST(Pprof, AnExportComparesAndMergesWithItsRecording) {
  const Scratch scratch;
  const std::string recording = scratch.write("a.hotline", recording_of(known_profile()));
  const std::string exported = scratch.write("a.pb.gz", write_pprof(known_profile()));
  EXPECT_THAT(run_hotline({"diff", recording, exported}).out, HasSubstr("100 → 100 samples"));
  EXPECT_EQ(total_of(open_profiles({recording, exported}).profile), 200);
}

TEST(Pprof, AMissingSampleTypeListsTheOthers) {
  EXPECT_THAT([] { open_bytes(write_pprof(known_profile()), {.event = "heap"}); },
              ::testing::ThrowsMessage<Error>(HasSubstr("choose from samples, cpu")));
}

TEST(Pprof, LeavesOutTheNamesThatAFilterDropped) {
  const Result result = run_hotline({"export", "-", "--format", "pprof", "--ignore", "mix"},
                                    {.input = recording_of(known_profile())});
  EXPECT_THAT(gunzip(as_bytes(result.out)).bytes, AllOf(HasSubstr("app.c"), Not(HasSubstr("hash.h"))));
}

TEST(Pprof, DropsTheFramesThatTheFileAsksToDrop) {
  const std::string file = preamble({"main", "malloc", "lock", "malloc|free"}) + named_location(3) +
                           named_location(4) + named_location(5) + numbers({{7, 6}}) +
                           part(2, numbers({{1, 5}, {1, 4}, {1, 3}, {2, 9}}));
  EXPECT_EQ(folded_text(open_bytes(file).profile), "main 9\n");
}

TEST(Pprof, NamesBareAddressesOnlyFromTheSameBuild) {
  const Scratch scratch;
  const auto elf = ElfFile::open(scratch.compile("tests/formats/programs/two_functions.c", "app", {"-pie"}));
  const uint64_t offset = raw(elf->find_symbol("inner")->address);
  const auto stacks_with = [&](const std::string& build_id) {
    const std::string file = preamble({elf->path(), build_id}) +
                             part(3, numbers({{1, 1}, {2, 0x70001000}, {4, 0x1000}, {5, 3}, {6, 4}})) +
                             part(4, numbers({{1, 1}, {2, 1}, {3, 0x70000000 + offset}})) +
                             part(2, numbers({{1, 1}, {2, 9}}));
    return folded_text(open_bytes(file).profile);
  };
  EXPECT_EQ(stacks_with(elf->build_id()), "inner 9\n");
  EXPECT_EQ(stacks_with("0123"), fmt::format("[unknown: app+{:#x}] 9\n", offset));
}

TEST(Pprof, DamageKeepsTheSamplesBeforeIt) {
  const std::string good = preamble({"main"}) + named_location(3) + part(2, numbers({{1, 3}, {2, 9}}));
  const ReadResult no_value = open_bytes(good + part(2, numbers({{1, 3}})));
  EXPECT_THAT(no_value.damage, HasSubstr(fmt::format("offset {}: a sample has 0 values", good.size() + 2)));
  EXPECT_EQ(folded_text(no_value.profile), "main 9\n");

  const ReadResult no_location = open_bytes(good + part(2, numbers({{1, 77}, {2, 1}})));
  EXPECT_THAT(no_location.damage, HasSubstr("location 77 is missing"));
  EXPECT_EQ(folded_text(no_location.profile),
            "[unknown: lost with the damaged part of the file] 1\nmain 9\n");
}

TEST(Pprof, NoCutGoesUnnoticed) {
  const std::string packed = write_pprof(known_profile());
  for (const std::string& file : {packed, gunzip(as_bytes(packed)).bytes}) {
    for (size_t size = 1; size < file.size(); size += 5) {
      try {
        EXPECT_THAT(open_bytes(file.substr(0, size)).damage, HasSubstr("damaged at offset")) << size;
      } catch (const Error&) {
        EXPECT_LT(size, file.size() / 2);
      }
    }
  }
}

TEST(Pprof, GoReadsTheExport) {
  if (find_program("go").empty()) GTEST_SKIP() << "Go is not installed";
  const Scratch scratch;
  const std::string path = scratch.write("cpu.pb.gz", write_pprof(known_profile()));
  const Result top = run({"go", "tool", "pprof", "-top", "-lines", path});
  EXPECT_EQ(top.err, "");
  EXPECT_THAT(top.out,
              AllOf(HasSubstr("File: app\nBuild ID: ab12\nType: samples"), HasSubstr("of 100 total"),
                    ContainsRegex(" 60 +60.00% .* mix hash.h:3 \\(inline\\)\n"),
                    ContainsRegex(" 10 +10.00% .* run table.inc:2\n"), HasSubstr(" ns::f(int, char)")));
  EXPECT_THAT(run({"go", "tool", "pprof", "-top", "-sample_index=cpu", "-tagfocus=thread=worker", path}).out,
              HasSubstr("accounting for 10ms, 10.00% of 100ms total"));
}

TEST(Pprof, GoIsToldTheProgramAndItsMeasures) {
  if (find_program("go").empty()) GTEST_SKIP() << "Go is not installed";
  Profile profile = with_allocations();
  profile.modules[ModuleId{1}] = {profile.strings.add("java.util")};
  profile.processes[ProcessId{1}].program = profile.strings.add("com.example.Shop");
  const Scratch scratch;
  const Result top = run({"go", "tool", "pprof", "-top", "-sample_index=alloc", "-tagfocus=object=byte",
                          scratch.write("a.pb.gz", write_pprof(profile))});
  EXPECT_EQ(top.err, "");
  EXPECT_THAT(top.out, AllOf(HasSubstr("File: com.example.Shop\n"), HasSubstr("accounting for 4kB")));
}

TEST(Pprof, MeetsTheSharedExpectationsAlsoAfterAnExport) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const auto& row : shared_table("pprof/expected.tsv")) {
    SCOPED_TRACE(row[0] + " " + row[2]);
    const ReadResult read = open_profiles({shared_data("pprof/" + row[0])}, {.event = row[2]});
    EXPECT_EQ(read.damage, "");
    for (const Profile& profile : {read.profile, open_bytes(write_pprof(read.profile)).profile}) {
      EXPECT_EQ(profile.header.unit, read.profile.header.unit);
      EXPECT_EQ(total_of(profile), std::stol(row[3]));
      EXPECT_EQ(self_by_name(profile)[row[4]], std::stol(row[5]));
    }
  }
}

}  // namespace
}  // namespace hotline::testing
