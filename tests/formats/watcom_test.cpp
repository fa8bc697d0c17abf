#include <fmt/core.h>
#include <sys/stat.h>
#include <utime.h>

#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "binary/elf_file.h"
#include "fixtures.h"
#include "formats/watcom/records.h"
#include "support/paths.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::AllOf;
using watcom::Kind;

// Writes a sample file as the sampler does. All addresses are in one segment unless said otherwise.
class Sampler {
 public:
  static constexpr uint32_t kTimeStamp = 1'000'000'000;

  explicit Sampler(std::endian order = std::endian::little, uint32_t ticks = 9)
      : order_(order), file_(order) {
    file_.text({"WATCOM Profiler data file V2.2\r\n\x1a\0", 34});
    record(Kind::info, ticks, body().u32(2500).pad_to(10).u16(1).pad_to(92));
  }

  Packer body() const { return Packer(order_); }
  Sampler& record(Kind kind, uint32_t tick, const Packer& content) {
    file_.u32(tick).u16(8 + content.bytes().size()).u16(index_of(kind)).text(content.bytes());
    return *this;
  }
  Sampler& program(const std::string& path, uint16_t linked_segment = 1, uint16_t segment = 1) {
    record(Kind::main_load, 0, body().u32(kTimeStamp).pad_to(10).text(path).u8(0));
    return record(Kind::address_map, 0, body().u32(0).u16(linked_segment).u32(0).u16(segment));
  }
  Sampler& samples(uint16_t thread, const std::vector<uint64_t>& offsets, uint16_t segment = 1,
                   uint32_t tick = 0) {
    Packer content = body().u16(thread);
    for (const uint64_t offset : offsets) content.u32(offset).u16(segment);
    return record(Kind::samples, tick, content);
  }
  // One sample, and its entry in the call graph.
  Sampler& sample_after(uint16_t thread, uint16_t pops, const std::vector<uint64_t>& innermost_first,
                        uint64_t leaf) {
    Packer content = body().u16(thread).u16(1).u16(pops).u16(innermost_first.size());
    for (const uint64_t offset : innermost_first) content.u32(offset).u16(1);
    return samples(thread, {leaf}).record(Kind::call_graph, 0, content);
  }
  const std::string& so_far() const { return file_.bytes(); }
  std::string finish() {
    record(Kind::last, 0, body());
    return file_.u16(0xdeed).u8(2).u8(2).u32(34).bytes();
  }

 private:
  std::endian order_;
  Packer file_;
};

Result dump_of(const std::string& file) {
  return run_hotline({"dump", "-"}, {.environment = {{"TZ", "UTC"}}, .input = file});
}

std::string without_lines_holding(const std::string& text, const std::vector<std::string>& words) {
  std::string kept;
  for (const std::string& line : split(text, '\n')) {
    if (std::ranges::none_of(words, [&](auto& word) { return line.find(word) != std::string::npos; })) {
      kept += line + '\n';
    }
  }
  return kept;
}

TEST(Watcom, BothByteOrdersDumpAlike) {
  const auto dump_in = [](std::endian order) {
    Sampler sampler(order);
    sampler.program("C:\\A.EXE").sample_after(1, 0, {0x20, 0x10}, 0x21).sample_after(2, 3, {0x30}, 0x31);
    sampler.sample_after(1, 1, {0x40}, 0x41);
    sampler.record(Kind::mark, 3, sampler.body().u32(0x1234).u16(0x1b).u16(2).text("go\x1b").u8(0));
    sampler.record(Kind::overlay_load, 4, sampler.body().u16(0x8002).u32(0x50).u16(0x3000).u8(6));
    sampler.record(Kind::remap_section, 4, sampler.body().u16(2).u16(0x3400));
    return dump_of(sampler.record(Kind{77}, 5, sampler.body().u8(1)).finish()).out;
  };
  const std::string dump = dump_in(std::endian::little);
  EXPECT_EQ(dump_in(std::endian::big), dump);
  EXPECT_THAT(
      dump, AllOf(HasSubstr("  timer rate 2.5 ms\n  cpu=0, fpu=0, os_maj=0, os_min=0, os=0, arch=1\n"),
                  HasSubstr("  time stamp 3b9aca00 -> Sun Sep  9 01:46:40 2001\nADDR_MAP:"),
                  HasSubstr("\n** Error: stack exhausted!\n\n0001:00000030    \n"),
                  HasSubstr("\n -  0001:00000040    \n"),
                  HasSubstr("  thread 2 - 001b:00001234  \"go\\x1b\"\n"), HasSubstr("  section 2 (RETURN)\n"),
                  HasSubstr("  - 0002 -> 3400\n"), HasSubstr("** UNKNOWN **  tick 5 length 9\nLAST:")));
}

TEST(Watcom, AssumesTheExtensionAndLooksOnlyAtRegularFiles) {
  const Scratch scratch;
  mkfifo(scratch.path("pipe").c_str(), 0600);
  const utimbuf times{.modtime = 0x40000000};
  utime(scratch.write("app", "a program").c_str(), &times);
  scratch.write("app.smp", Sampler().program("pipe").samples(1, {1}).program("app").finish());
  const RunOptions here{.directory = scratch.path()};
  const std::string dump = run_hotline({"dump", "app", "-q"}, here).out;
  EXPECT_THAT(dump,
              AllOf(HasSubstr("#samples 1\n    ....\n"), HasSubstr("  actual time stamp 40000000 -> ")));
  EXPECT_EQ(dump.find("actual"), dump.rfind("actual"));
  EXPECT_EQ(run_hotline({"report", "app.smp"}, here).status, 0);
}

TEST(Watcom, NamesFunctionsAndLinesFromTheImage) {
  const Scratch built;
  const std::string source = "tests/formats/programs/two_functions.c";
  const auto elf = ElfFile::open(built.compile(source, "app", {"-no-pie"}));
  const uint64_t main = raw(elf->find_symbol("main")->address);
  const uint64_t inner = raw(elf->find_symbol("inner")->address);
  Sampler sampler;
  sampler.program(elf->path()).sample_after(1, 0, {inner, main}, inner + 1).sample_after(1, 1, {}, inner);
  const std::string file = sampler.samples(1, {0x56000000}).finish();

  // The time stamps differ, so the image counts only where the user has put it.
  const Profile elsewhere = open_bytes(file).profile;
  EXPECT_THAT(folded_text(elsewhere), Not(HasSubstr("inner")));
  EXPECT_THAT(elsewhere.notes, ::testing::Contains(HasSubstr("so it is not used")));
  const Profile beside = open_profiles({built.write("app.smp", file)}).profile;
  EXPECT_EQ(folded_text(beside), "[unknown: 0001:56000000] 1\nmain;inner 2\n");
  EXPECT_THAT(folded_text(beside, true),
              HasSubstr(fmt::format("two_functions.c:{}) 2", line_of(source, "INNER"))));

  const utimbuf times{.modtime = Sampler::kTimeStamp};
  utime(elf->path().c_str(), &times);
  EXPECT_EQ(folded_text(open_bytes(file).profile), folded_text(beside));
}

TEST(Watcom, FollowsOverlaysByTickNotByPlaceInTheFile) {
  Sampler sampler;
  sampler.program("C:\\A.EXE", 0, 0x1a00);
  sampler.record(Kind::remap_section, 0, sampler.body().u16(1).u16(0x3000));
  sampler.record(Kind::remap_section, 2, sampler.body().u16(2).u16(0x3000).u16(1).u16(0x3400));
  sampler.record(Kind::mark, 4, sampler.body().pad_to(6).u16(1).text("done").u8(0));
  sampler.samples(1, {0x44, 0x44, 0x44}, 0x3000).samples(1, {0x44}, 0x3400, 3).samples(2, {8}, 0x1a10, 4);
  const Profile profile = open_bytes(sampler.finish()).profile;
  EXPECT_EQ(folded_text(profile),
            "[unknown: A.EXE overlay 1+0x44] 3\n[unknown: A.EXE overlay 2+0x44] 1\n"
            "[unknown: A.EXE+0x108 at 1a10:00000008] 1\n");
  EXPECT_EQ(profile[profile.samples.back().thread].tid, 2);
  EXPECT_EQ(profile.marks.at(0).time, 10 * kMillisecond);
}

TEST(Watcom, AKilledSamplersFileGivesWhatItHolds) {
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    const ReadResult read = open_bytes(Sampler(order, 0).program("A.EXE").samples(1, {1, 2, 3}).so_far());
    EXPECT_EQ(read.damage, "");
    EXPECT_EQ(total_of(read.profile), 3);
    EXPECT_THAT(read.profile.notes, ::testing::Contains(HasSubstr("killed")));
  }
}

TEST(Watcom, DamageGivesTheRecordsBeforeItAndTheOffset) {
  const Sampler good = Sampler().samples(1, {1, 2});
  const auto with = [&](Kind kind, const Packer& content) {
    return Sampler(good).record(kind, 0, content).finish();
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {good.so_far(), "no LAST record"},
      {with(Kind::samples, Packer().pad_to(20)).substr(0, good.so_far().size() + 12), "cut short"},
      {good.so_far() + Packer().u32(0).u16(3).u16(1).bytes(), "length of 3"},
      {with(Kind::samples, Packer()), "does not fit"},
      {with(Kind::mark, Packer().pad_to(8).text("no end")), "does not fit"},
      {with(Kind::call_graph, Packer().u16(1).u16(1).u16(0).u16(900)), "does not fit"},
  };
  for (const auto& [file, cause] : cases) {
    const Result result = dump_of(file);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.out, ::testing::EndsWith("  - 0001:00000002\n"));
    EXPECT_THAT(result.err,
                AllOf(HasSubstr(fmt::format("offset {}:", good.so_far().size())), HasSubstr(cause)));
  }
  std::string whole = Sampler(good).finish();
  EXPECT_THAT(open_bytes(whole + whole).damage, HasSubstr("two files were joined"));
  whole[whole.size() - 5] = 3;
  EXPECT_THAT(dump_of(whole).err, HasSubstr("version 2.3"));
}

TEST(Watcom, DumpsTheSharedFilesAsTheOriginalDoes) {
  SKIP_WITHOUT_SHARED_DATA();
  int compared = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(shared_data("smp"))) {
    if (entry.path().extension() != ".smp") continue;
    SCOPED_TRACE(entry.path());
    // The original misreads big-endian files, and rounds the period down.
    std::string twin = entry.path().parent_path() / entry.path().stem();
    std::vector<std::string> differing{"actual time stamp", "timer rate 54"};
    if (twin.ends_with("-be")) {
      twin.replace(twin.size() - 2, 2, "le");
      differing.emplace_back("arch=");
    }
    const Result result = dump_of(read_file(entry.path()).value());
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(without_lines_holding(result.out, differing),
              without_lines_holding(read_file(twin + ".smpdump.txt").value(), differing));
    ++compared;
  }
  EXPECT_EQ(compared, 12);
}

TEST(Watcom, MeetsTheSharedExpectations) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const auto& row : shared_table("smp/real/expected.tsv")) {
    const Profile profile = open_profiles({shared_data("smp/real/" + row[0])}).profile;
    std::string functions;
    for (const auto& [name, self] : self_by_name(profile)) functions += fmt::format(" {}={}", name, self);
    EXPECT_THAT(row,
                ElementsAre(row[0], fmt::format("{}", profile.header.period / kMicrosecond),
                            fmt::format("{}", profile.duration / profile.header.period),
                            fmt::format("{}", total_of(profile)), fmt::format("{}", profile.marks.size()),
                            functions.empty() ? "-" : functions.substr(1)));
  }
  for (const auto& row : shared_table("smp/synthetic/expected.tsv")) {
    SCOPED_TRACE(row[0]);
    const std::string path = shared_data("smp/synthetic/" + row[0]);
    const Profile profile = open_profiles({path}).profile;
    EXPECT_EQ(profile.header.period, std::stoul(row[3]) * kMicrosecond);
    EXPECT_EQ(total_of(profile), std::stol(row[4]));
    const std::vector<std::string> dump = split(run_hotline({"dump", path}).out, '\n');
    EXPECT_EQ(dump.at(0), "Sample file version: " + row[1]);
    EXPECT_EQ(std::ranges::count(dump, "  - " + row[5]), std::stol(row[6]));
  }
  for (const std::string name : {"callgraph-2.2-le", "callgraph-2.2-be"}) {
    const std::string path = shared_data("smp/synthetic/" + name);
    std::string addresses = folded_text(open_profiles({path + ".smp"}).profile);
    for (size_t at = 0; (at = addresses.find('[')) != std::string::npos;) {
      addresses.erase(at, addresses.find(" at ", at) + 4 - at);
    }
    std::erase(addresses, ']');
    EXPECT_EQ(addresses, read_file(path + ".folded").value());
  }
}

}  // namespace
}  // namespace hotline::testing
