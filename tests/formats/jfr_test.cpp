#include <fmt/core.h>
#include <rapidcheck.h>
#include <re2/re2.h>

#include <filesystem>
#include <random>

#include "base/error.h"
#include "fixtures.h"
#include "formats/jfr/cursor.h"
#include "support/paths.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::Contains;
constexpr const char* kBusy = "tests/formats/programs/Busy.java";

// Files that a real JDK writes, beside what its own `jfr` reads in them.
class RealJfr : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (tool("java").empty()) GTEST_SKIP() << GetParam() << " is missing; see ./dev runtimes";
    scratch_.compile_java(source_path(kBusy));
  }
  static std::string tool(const std::string& name) { return runtime_program(GetParam(), name); }
  Arguments busy(const std::string& milliseconds) const {
    std::string settings = R"(<configuration version="2.0">)";
    for (const char* event :
         {"ExecutionSample", "JavaMonitorEnter", "ThreadPark", "ObjectAllocationInNewTLAB", "CPUTimeSample",
          "ActiveSetting", "JVMInformation"}) {
      const std::string period = event == std::string("JVMInformation") ? "beginChunk" : "10 ms";
      settings += fmt::format(
          R"(<event name="jdk.{}"><setting name="enabled">true</setting>)"
          R"(<setting name="period">{}</setting><setting name="throttle">10ms</setting>)"
          R"(<setting name="stackTrace">true</setting><setting name="threshold">0 ms</setting></event>)",
          event, period);
    }
    return {tool("java"),
            "-XX:FlightRecorderOptions=repository=" + scratch_.path("repository"),
            fmt::format("-XX:StartFlightRecording=filename={},settings={}", file_,
                        scratch_.write("a.jfc", settings + "</configuration>")),
            "-cp",
            scratch_.path(),
            "Busy",
            milliseconds,
            "a secret"};
  }

  const Scratch scratch_;
  const std::string file_ = scratch_.path("busy.jfr");
};

TEST_P(RealJfr, HasWhatJfrPrintShows) {
  ASSERT_EQ(run(busy("700")).status, 0);
  const std::string printed = run({tool("jfr"), "-J-XX:TieredStopAtLevel=1", "print", "--stack-depth", "1",
                                   "--events", "ExecutionSample", file_})
                                  .out;
  std::map<std::string, int64_t> expected;
  re2::StringPiece rest(printed);
  int64_t total = 0;
  for (std::string line;
       RE2::FindAndConsume(&rest, R"(stackTrace = \[\s+(?:Busy\.\w+\(.*line:\s+(\d+))?)", &line); ++total) {
    if (!line.empty()) ++expected[line];
  }
  const Stacks lines(file_, {"--by", "line"});
  EXPECT_EQ(lines.total(), total);
  ASSERT_FALSE(expected.empty()) << printed;
  for (const auto& [line, samples] : expected)
    EXPECT_EQ(lines.count("Busy.java:" + line + "\\)$"), samples) << line;
  EXPECT_GT(lines.count("^Busy.main .*;Busy.mix(\\(long, int\\))? \\(Busy.java:" +
                        std::to_string(line_of(kBusy, "HOT"))),
            0)
      << lines;
  EXPECT_EQ(lines.count("^\\[truncated: deeper than JFR's stackdepth\\];Busy.descend"),
            lines.count("Busy.descend") - lines.count("^Busy.main .*Busy.descend"));

  const Profile cpu = open_profiles({file_}).profile;
  EXPECT_EQ(cpu.header.period, 10 * kMillisecond);
  EXPECT_EQ(cpu[cpu[ProcessId{1}].program], "Busy");
  EXPECT_THAT(std::vector(cpu.strings.begin(), cpu.strings.end()), Not(Contains(HasSubstr("secret"))));
  EXPECT_GT(Stacks(file_, {"--event", "alloc"}).count("Busy.allocate$"), 0);
  for (const char* event : {"lock", "park"}) {
    const Profile waits = open_profiles({file_}, {event}).profile;
    const auto at_gate =
        std::ranges::find(waits.samples, "Busy$Gate", [&](const Sample& each) { return waits[each.label]; });
    ASSERT_NE(at_gate, waits.samples.end()) << event;
    EXPECT_EQ(waits[waits[at_gate->thread].name], "other thread");
    EXPECT_GT(at_gate->weight, 25 * kMillisecond);
  }
  if (GetParam() == "openjdk-25") {
    EXPECT_GT(Stacks(file_, {"--event", "cpu-time"}).count("Busy.mix"), 0);
  }

  // Chunks stand alone, so files may be joined.
  const std::string chunk = scratch_.read("busy.jfr");
  EXPECT_EQ(total_of(open_bytes(chunk + chunk).profile), 2 * total);
  const ReadResult cut = open_bytes(chunk + chunk.substr(0, 100));
  EXPECT_EQ(total_of(cut.profile), total);
  EXPECT_THAT(cut.damage, HasSubstr("the file is cut short"));
  const ReadResult garbled = open_bytes(chunk + std::string(100, 'x'));
  EXPECT_THAT(garbled.damage, HasSubstr(fmt::format("offset {}: no chunk starts here", chunk.size())));
}

using LiveJfr = RealJfr;

TEST_P(LiveJfr, AFileThatIsBeingWrittenIsReadUpToItsLastFlush) {
  const Child java(busy("60000"));
  java.wait_for("working");
  ReadResult read;
  EXPECT_TRUE(eventually([&] {
    for (const std::filesystem::path& path :
         std::filesystem::recursive_directory_iterator(scratch_.path("repository"))) {
      if (path.extension() == ".jfr" &&
          run_hotline({"export", path, "--format", "folded"}).out.find("Busy.mix") != std::string::npos)
        read = open_profiles({path});
    }
    return !read.profile.samples.empty();
  }));
  EXPECT_EQ(read.damage, "");
  EXPECT_THAT(read.profile.notes, Contains(HasSubstr("still being written")));
  EXPECT_EQ(read.profile.outcome.uncounted.size(), 1);
}

const auto kJdkName = [](const auto& info) { return info.param.substr(info.param.find('-') + 1); };
INSTANTIATE_TEST_SUITE_P(, RealJfr, ::testing::Values("openjdk-11", "debian", "openjdk-21", "openjdk-25"),
                         kJdkName);
INSTANTIATE_TEST_SUITE_P(, LiveJfr, ::testing::Values("debian"), kJdkName);

// A chunk as async-profiler lays it out, which no package provides.
class MadeChunk {
 public:
  struct Field {
    std::string name;
    int type;
    bool is_constant = false;
    bool is_array = false;
  };
  enum { kLong = 4, kString, kSymbol, kClass, kMethod, kFrame, kTrace, kWall };

  MadeChunk() {
    add_type(kLong, "long", {});
    add_type(kString, "java.lang.String", {});
    add_type(kSymbol, "Symbol", {{"string", kString}});
    add_type(kClass, "Class", {{"name", kSymbol, true}});
    add_type(kMethod, "Method",
             {{"type", kClass, true}, {"name", kSymbol, true}, {"descriptor", kSymbol, true}});
    add_type(kFrame, "StackFrame",
             {{"method", kMethod, true}, {"lineNumber", kLong}, {"type", kSymbol, true}});
    add_type(kTrace, "StackTrace", {{"truncated", kLong}, {"frames", kFrame, false, true}});
    add_type(kWall, "profiler.WallClockSample",
             {{"stackTrace", kTrace, true}, {"state", kSymbol, true}, {"samples", kLong}});
  }

  static std::string numbers(const std::vector<uint64_t>& values) {
    std::string bytes;
    for (uint64_t value : values) {
      for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
      bytes += static_cast<char>(value);
    }
    return bytes;
  }

  void add_type(int id, const std::string& name, const std::vector<Field>& fields) {
    ++type_count_;
    types_ += element("class", {"id", std::to_string(id), "name", name}, fields.size());
    for (const Field& field : fields) {
      types_ += element("field",
                        {"name", field.name, "class", std::to_string(field.type), "constantPool",
                         field.is_constant ? "true" : "false", "dimension", field.is_array ? "1" : "0"},
                        0);
    }
  }
  uint64_t constant(uint64_t type, const std::string& value) {
    pools_ += numbers({type, 1, ++pool_count_}) + value;
    return pool_count_;
  }
  uint64_t symbol(const std::string& text) { return constant(kSymbol, numbers({3, text.size()}) + text); }
  uint64_t method(const std::string& owner, const std::string& name, const std::string& descriptor) {
    return constant(kMethod,
                    numbers({constant(kClass, numbers({symbol(owner)})), symbol(name), symbol(descriptor)}));
  }
  void add_event(const std::vector<uint64_t>& type_and_fields) { events_ += sized(numbers(type_and_fields)); }

  std::string bytes() {
    const std::string root = element("root", {}, type_count_) + types_;
    const std::string metadata = sized(numbers({0, 0, 0, 0, string_count_}) + strings_ + root);
    const std::string constants = sized(numbers({1, 0, 0, 0, 0, pool_count_}) + pools_);
    const size_t events_at = 68 + metadata.size() + constants.size();
    Packer header(std::endian::big);
    header.text({"FLR\0", 4}).u16(2).u16(0).u64(events_at + events_.size()).u64(68 + metadata.size()).u64(68);
    return header.u64(1).u64(kSecond).u64(0).u64(kSecond).u32(1).bytes() + metadata + constants + events_;
  }

 private:
  static std::string sized(const std::string& body) {
    return numbers({(body.size() + 3) | 1 << 21})
               .replace(2, 2, 1, static_cast<char>((body.size() + 3) >> 14)) +
           body;
  }
  std::string string(const std::string& text) {
    strings_ += numbers({3, text.size()}) + text;
    return numbers({string_count_++});
  }
  std::string element(const std::string& name, const std::vector<std::string>& attributes, size_t children) {
    std::string bytes = string(name) + numbers({attributes.size() / 2});
    for (const std::string& each : attributes) bytes += string(each);
    return bytes + numbers({children});
  }

  std::string strings_, types_, pools_, events_;
  uint64_t string_count_ = 0, type_count_ = 0, pool_count_ = 0;
};

MadeChunk chunk_of_wall_samples() {
  MadeChunk chunk;
  const uint64_t trace = chunk.constant(
      MadeChunk::kTrace,
      MadeChunk::numbers({0, 4,                                                                       //
                          chunk.method("", "futex_wait", "(Lk;)L;"), 0, 0,                            //
                          chunk.method("libc.so.6", "read", "()L;"), 0, 0,                            //
                          chunk.method("app/Io$Reader", "fill", "()V"), 12, chunk.symbol("Inlined"),  //
                          chunk.method("app/MainKt", "main", "()V"), 5, chunk.symbol("JIT compiled")}));
  chunk.add_event({MadeChunk::kWall, trace, chunk.symbol("STATE_SLEEPING"), 7});
  chunk.add_event({MadeChunk::kWall, trace, chunk.symbol("STATE_RUNNABLE"), 1});
  return chunk;
}

TEST(Jfr, WallSamplesHaveWeightsStatesAndNativeFrames) {
  const auto [profile, damage] = open_bytes(chunk_of_wall_samples().bytes());
  EXPECT_EQ(damage, "");
  EXPECT_EQ(folded_text(profile, true),
            "app.MainKt.main (app/Main.kt:5);app.Io$Reader.fill (app/Io.java:12);read;futex_wait 8\n");
  EXPECT_TRUE(profile.header.wall);
  EXPECT_EQ(profile.samples.at(0).state, ThreadState::waiting);
  EXPECT_EQ(profile.samples.at(1).state, ThreadState::running);
  const Location& outermost = profile[profile[StackId{1}].location];
  EXPECT_TRUE(outermost.frames.size() == 2 && outermost.frames[0].inlined);
}

TEST(Jfr, OnlyOverloadsHaveTheirParameters) {
  MadeChunk chunk;
  const uint64_t trace = chunk.constant(
      MadeChunk::kTrace, MadeChunk::numbers({0, 3,                                     //
                                             chunk.method("A", "add", "(IJ)V"), 0, 0,  //
                                             chunk.method("A", "add", "(I)V"), 0, 0,   //
                                             chunk.method("A$$Lambda$2+0x80002b/77", "run", "(I)V"), 0, 0}));
  chunk.add_event({MadeChunk::kWall, trace, 0, 1});
  EXPECT_EQ(folded_text(open_bytes(chunk.bytes()).profile), "A$$Lambda.run;A.add(int);A.add(int, long) 1\n");
}

TEST(Jfr, ANumberOfAnyLengthIsReadWhateverFollows) {
  EXPECT_TRUE(rc::check([](uint64_t bits, uint8_t shift, const std::string& rest) {
    const uint64_t value = bits >> shift % 64;
    std::string bytes = MadeChunk::numbers({value});
    if (bytes.size() > 8) bytes = bytes.substr(0, 8) + static_cast<char>(value >> 56);
    bytes += rest;
    jfr::Cursor in(as_bytes(bytes));
    RC_ASSERT(in.number() == value);
    RC_ASSERT(in.remaining() == rest.size());
    const std::string several = "\1" + bytes.substr(0, bytes.size() - rest.size()) + "\2" + bytes;
    jfr::Cursor skipping(as_bytes(several));
    skipping.skip_numbers(4);
    RC_ASSERT(skipping.remaining() == rest.size());
  }));
}

TEST(Jfr, ManyNumbersAreSkippedAsIfOneByOne) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(1000, '\0');
    for (char& byte : bytes)
      byte = static_cast<char>(random() % 128 | (random() % 10 < round % 10U ? 128 : 0));
    jfr::Cursor at_once(as_bytes(bytes));
    jfr::Cursor one_by_one = at_once;
    const size_t count = random() % 100;
    at_once.skip_numbers(count);
    for (size_t left = count; left > 0; --left) one_by_one.number();
    ASSERT_EQ(at_once.remaining(), one_by_one.remaining());
  }
}

TEST(Jfr, OfManyChunksAllThatPrecedeDamageCount) {
  const std::string chunk = chunk_of_wall_samples().bytes();
  std::string bytes;
  for (int count = 0; count < 40; ++count) bytes += chunk;
  EXPECT_EQ(total_of(open_bytes(bytes).profile), 40 * 8);
  constexpr size_t kTopOfTypesOffset = 24;
  for (const size_t damaged : {31, 30}) bytes[damaged * chunk.size() + kTopOfTypesOffset] = 1;
  const auto [profile, damage] = open_bytes(bytes);
  EXPECT_EQ(total_of(profile), 30 * 8);
  EXPECT_THAT(damage, HasSubstr(fmt::format("offset {}:", 30 * chunk.size())));
}

TEST(Jfr, ADamagedEventKeepsThoseBeforeIt) {
  MadeChunk chunk = chunk_of_wall_samples();
  chunk.add_event({MadeChunk::kWall, 1});
  const std::string bytes = chunk.bytes();
  const ReadResult read = open_bytes(bytes);
  EXPECT_EQ(total_of(read.profile), 8);
  EXPECT_THAT(read.damage, HasSubstr(fmt::format("offset {}: an event is shorter", bytes.size() - 5)));
}

TEST(Jfr, ATypeThatHoldsItselfIsRefused) {
  MadeChunk chunk = chunk_of_wall_samples();
  chunk.add_type(50, "Loop", {{"again", 50}});
  chunk.constant(50, "");
  EXPECT_THAT([&] { open_bytes(chunk.bytes()); }, ::testing::ThrowsMessage<Error>(HasSubstr("nest deeper")));
}

TEST(Jfr, AnyChangedByteGivesAProfileOrAnError) {
  const std::string whole = chunk_of_wall_samples().bytes();
  int errors = 0;
  for (size_t at = 4; at < whole.size(); at += 3) {
    std::string bytes = whole;
    bytes[at] = static_cast<char>(~bytes[at]);
    try {
      errors += open_bytes(bytes).damage.empty() ? 0 : 1;
    } catch (const Error&) {
      ++errors;
    }
  }
  EXPECT_GT(errors, 50);
}

}  // namespace
}  // namespace hotline::testing
