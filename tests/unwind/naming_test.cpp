// From the collector through the namer to a recording.

#include <gmock/gmock.h>

#include <filesystem>

#include "pipeline/namer.h"
#include "pipeline/pipeline.h"
#include "process/image_cache.h"
#include "profile/recording.h"
#include "support/run.h"
#include "support/scratch.h"

namespace hotline::testing {
namespace {

std::string leaf_name(const Profile& profile, const Sample& sample) {
  return profile[profile[profile[profile[sample.stack].location].frames[0].function].name];
}

TEST(Naming, TasksAndLabelsAreCappedEachByItself) {
  Collector collector;
  for (size_t i = 0; i < Collector::kMostTexts + 5; ++i)
    collector.batch().samples.push_back({.task = collector.task(std::to_string(i))});
  collector.batch().samples.push_back({.task = collector.task("7"), .label = collector.label("byte[]")});
  Namer namer;
  namer.apply(collector.take_batch());
  const Profile& profile = namer.profile();
  EXPECT_EQ(profile[profile.samples[Collector::kMostTexts - 1].task], "19999");
  for (size_t i = 0; i < 5; ++i)
    EXPECT_EQ(profile[profile.samples[Collector::kMostTexts + i].task],
              "[other tasks: more than 20000 differ]");
  EXPECT_EQ(profile[profile.samples.back().task], "7");
  EXPECT_EQ(profile[profile.samples.back().label], "byte[]");
}

TEST(Naming, FunctionsThatDifferOnlyInOriginStayApart) {
  Collector collector;
  for (const char* origin : {"app.jar", "lib.jar"})
    collector.location(SiteFrames{
        {.function = std::make_shared<SiteFunction>(SiteFunction{.name = "f", .origin = origin})}});
  Namer namer;
  namer.apply(collector.take_batch());
  const Profile& profile = namer.profile();
  EXPECT_EQ(profile[profile[profile[LocationId{2}].frames[0].function].origin], "lib.jar");
}

TEST(Naming, InstructionsThatAreListedLateReachTheProfileOnce) {
  Collector collector;
  const auto site = [](std::vector<SiteInstruction> body) {
    return SiteFrames{
        {.function = std::make_shared<SiteFunction>(SiteFunction{.name = "f", .body = std::move(body)}),
         .bytecode_index = 0}};
  };
  const LocationId unlisted = collector.location(site({}));
  for (int times = 0; times < 3; ++times) EXPECT_EQ(collector.location(site({{.opcode = "CALL"}})), unlisted);
  EXPECT_EQ(collector.batch().locations.size(), 2U);
  Namer namer;
  namer.apply(collector.take_batch());
  const Profile& profile = namer.profile();
  ASSERT_EQ(profile.bodies.size(), 1U);
  EXPECT_EQ(profile.bodies[0].function, profile[unlisted].frames[0].function);
}

class OneProgram : public ::testing::Test {
 protected:
  // As a process whose root is that folder of the scratch would map it.
  std::shared_ptr<Image> image_in(const std::string& root, const std::string& path) {
    const Target target{.root = std::make_shared<RootDirectory>(scratch.path(root))};
    Mapping mapping{.start = 0x1000, .end = 0x2000, .path = path};
    images.resolve(target, mapping, {.build_id = elf->build_id()});
    return mapping.image;
  }
  SiteFrame main_of(const std::shared_ptr<Image>& image) {
    NamingJob job{image, {elf->find_symbol("main")->address}};
    names.name(job);
    return job.names[0].back();
  }

  Scratch scratch;
  const std::shared_ptr<const ElfFile> elf =
      ElfFile::open(scratch.compile("tests/record/programs/split.c", "app"));
  ImageCache images;
  NativeNames names{false};
};

TEST_F(OneProgram, IsReadOnceForAllItsNamespacesAndCopies) {
  scratch.shell("mkdir a b; cp app a; cp app b; cp app b/copy");
  const auto first = image_in("a", "/app");
  EXPECT_EQ(image_in("b", "/app"), first);
  const auto copy = image_in("b", "/copy");
  EXPECT_EQ(copy->path, "/copy");
  EXPECT_EQ(main_of(copy).function, main_of(first).function);
}

TEST_F(OneProgram, KeepsItsNamesBesideAStrippedCopy) {
  scratch.shell(
      "mkdir a b; cp app b; objcopy --only-keep-debug app b/app.debug; objcopy -S "
      "--add-gnu-debuglink=b/app.debug app a/app; cp a/app b/linked");
  const auto bare = image_in("a", "/app");
  EXPECT_THAT(main_of(bare).function->name, ::testing::StartsWith("[unknown: app+"));
  EXPECT_EQ(main_of(image_in("b", "/linked")).function->name, "main");
  EXPECT_EQ(main_of(image_in("b", "/app")).function->name, "main");
}

TEST_F(OneProgram, LendsNoNamesToAnotherBuildAtItsPath) {
  scratch.compile("tests/record/programs/split.c", "other", {"-O1"});
  NamingJob job{image_in(".", "/other"), {elf->find_symbol("main")->address}};
  names.name(job);
  EXPECT_EQ(job.names[0][0].kind, FrameKind::unknown);
  EXPECT_THAT(job.notes,
              ::testing::ElementsAre("code in /other has no names: another file has taken its place"));
}

TEST_F(OneProgram, IsNamedInTheFileAfterItsSamplesAreThere) {
  Collector collector;
  const LocationId location =
      collector.add_location(NativeAddress{image_in(".", "/app"), elf->find_symbol("main")->address});
  const Sample sample{.stack = collector.stack(StackId::none, {location})};
  collector.batch().samples = {sample};
  collector.batch().drafts = {sample, sample};
  std::string file;
  RecordingWriter writer([&](std::string_view bytes) { file += bytes; });
  Namer namer;
  NamingJob job = namer.add(collector.take_batch()).at(0);
  namer.fill(job);
  writer.flush(namer.profile(), namer.take_revisions());
  const Profile early = read_recording(as_bytes(file)).profile;
  ASSERT_EQ(early.samples.size(), 3);
  EXPECT_EQ(leaf_name(early, early.samples[0]), "[unknown: app was not yet read]");

  names.name(job);
  namer.fill(job);
  namer.add({.withdrawals = {{1}}});
  writer.finish(namer.profile(), namer.take_revisions());
  const ReadResult late = read_recording(as_bytes(file));
  EXPECT_EQ(late.damage, "");
  ASSERT_EQ(late.profile.samples.size(), 2);
  EXPECT_EQ(leaf_name(late.profile, late.profile.samples[0]), "main");
}

TEST_F(OneProgram, IsTheExecutableOfItsProcessAndOfForks) {
  const Runtimes none;
  Pipeline pipeline(none, {});
  pipeline.on_event(0, NameEvent{1, 1, "app", true});
  pipeline.on_event(0, MapEvent{1, 0x9000, 0xa000, {}, "/lib/libgone.so.1"});
  pipeline.on_event(0, MapEvent{1, 0x1000, 0x2000, {}, elf->path()});
  pipeline.on_event(0, ForkEvent{2, 2, 1, 1});
  pipeline.on_snapshot({.pid = 2, .tid = 2});
  Namer namer;
  namer.apply(pipeline.take_batch());
  EXPECT_EQ(namer.profile()[namer.profile()[ProcessId{1}].executable], elf->path());
}

TEST_F(OneProgram, IsClosedAfterItsProcessUnlessBlocksAreCarried) {
  for (const bool carries_blocks : {false, true}) {
    const Runtimes none;
    Pipeline pipeline(none, {.measures_memory = true, .carries_blocks = carries_blocks});
    pipeline.on_event(0, NameEvent{1, 1, "app", true});
    pipeline.on_event(0, MapEvent{1, 0x1000, 0x2000, {}, elf->path()});
    const Address frames[] = {0x1100};
    pipeline.on_snapshot({.pid = 1, .tid = 1, .user_frames = frames});
    const std::weak_ptr<const Image> image = pipeline.take_batch().code.at(0).image;
    pipeline.on_event(0, ExitEvent{1, 1});
    for (int batch = 0; batch < 100; ++batch) pipeline.take_batch();
    EXPECT_EQ(image.expired(), !carries_blocks);
  }
}

}  // namespace
}  // namespace hotline::testing
