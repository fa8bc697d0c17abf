#include <elf.h>
#include <fmt/core.h>

#include "fixtures.h"
#include "formats/codexl/jit_code.h"

namespace hotline::testing {
namespace {

using ::testing::AllOf;

constexpr uint64_t kCodeAddress = 0x7f0000001000;
constexpr uint64_t kCodeSize = 0x40;
constexpr uint64_t kRun = 0xa1, kMix = 0xb2;  // Method ids.

struct AgentTables {
  std::string addresses, methods, strings;
};
// An offset, and its methods and bytecode indexes, innermost first.
using AgentEntry = std::pair<uint64_t, std::vector<std::pair<uint64_t, int32_t>>>;

AgentTables agent_tables(uint64_t address, const std::vector<AgentEntry>& entries) {
  const std::string names("run\0(I[J)V\0List.java\0mix\0(Ljava/lang/String;)J\0Mixer.java\0", 58);
  Packer methods = Packer().u32(2 * 56).u32(56);
  methods.u64(kRun).u64(0).u64(0).u64(0).u64(4).u64(11).u64(120);
  methods.u64(kMix).u64(0).u64(0).u64(21).u64(25).u64(47).u64(156);
  methods.u32(2).u64(5).u64(11).u64(0).u64(10);  // Out of order, as in a class file.
  methods.u32(1).u64(0).u64(30);
  Packer addresses = Packer().u32(9999).u32(entries.size());
  for (const auto& [offset, frames] : entries) {
    addresses.u64(address + offset).u32(frames.size());
    for (const auto& frame : frames) addresses.u64(frame.first);
    for (const auto& frame : frames) addresses.u32(frame.second);
  }
  return {addresses.text("heap garbage").bytes(), methods.bytes(),
          Packer().u32(names.size()).text(names).bytes()};
}

AgentTables run_inlining_mix() {
  return agent_tables(kCodeAddress, {{0x10, {{kRun, -1}}},
                                     {0x18, {{kMix, 2}, {kRun, 6}}},
                                     {0x20, {{kMix, 4}, {kRun, 7}}},
                                     {0x30, {{kRun, 9}}}});
}

std::string linux_block(const AgentTables& tables, uint64_t address = kCodeAddress) {
  const std::string names("\0.text\0.pc2bc\0.stringtable\0.bc2src\0.shstrtab\0", 45);
  std::string contents;
  Packer headers = Packer().pad_to(64);
  const std::vector<std::pair<int, std::string>> sections{{1, std::string(kCodeSize, '\x90')},
                                                          {7, tables.addresses},
                                                          {14, tables.strings},
                                                          {27, tables.methods},
                                                          {35, names}};
  for (const auto& [name, bytes] : sections) {
    headers.u32(name)
        .u32(SHT_PROGBITS)
        .u64(0)
        .u64(0)
        .u64(64 + contents.size())
        .u64(bytes.size())
        .u64(0)
        .u64(1)
        .u64(0);
    contents += bytes;
  }
  Packer file =
      Packer().text("\177ELF\2\1\1").pad_to(16).u16(ET_REL).u16(EM_X86_64).u32(1).u64(address).u64(0);
  file.u64(64 + contents.size()).u32(0).u16(64).u16(0).u16(0).u16(64).u16(6).u16(5);
  return file.text(contents).text(headers.bytes()).bytes();
}

std::string windows_block(uint16_t layout, const Packer& java_section) {
  const size_t size = java_section.bytes().size();
  Packer file = Packer().text("MZ").pad_to(0x3c).u32(0xc0).pad_to(0xc0).text("PE").u16(0).u16(0x8664).u16(2);
  file.pad_to(0xd4).u16(240).u16(0).u16(0x20b).pad_to(0xd8 + 32).u32(0x100).u32(0x100).u32(0).u16(layout);
  file.pad_to(0x1c8).text(".text").pad_to(0x1d0).u32(kCodeSize).u32(0x300).u32(0x100).u32(0x300);
  file.pad_to(0x1f0).text(".JVASRC").pad_to(0x1f8).u32(size).u32(0x400).u32(size).u32(0x400);
  return file.pad_to(0x400).text(java_section.bytes()).bytes();
}

class AgentLog {
 public:
  explicit AgentLog(size_t width = 4, uint32_t version = 1) : width_(width), version_(version) {
    file_.text("_AMDCODEXL_JCL_").u8(0).u32(version).u32(77).u32(0).u32(0);
    string(u"Café ");
  }
  AgentLog& load(uint64_t start, std::u16string_view source, std::u16string_view name,
                 std::u16string_view path = u"gone.jnc", uint64_t size = kCodeSize) {
    if (version_ > 0) file_.u32(0);
    file_.u64(5).u64(start).u64(start + size).u32(0);
    for (const std::u16string_view text : {source, name, path}) string(text);
    return *this;
  }
  AgentLog& unload(uint64_t start) {
    file_.u32(1).u64(6).u64(start);
    return *this;
  }
  const std::string& bytes() const { return file_.bytes(); }

 private:
  void string(std::u16string_view text) {
    file_.u32(text.size() + 1);
    for (const char16_t unit : text) file_.number(unit, width_);
    file_.number(0, width_);
  }

  size_t width_;
  uint32_t version_;
  Packer file_;
};

std::string symbolized(const std::string& path, const std::vector<uint64_t>& offsets) {
  Arguments command{"symbolize", "-e", path};
  for (const uint64_t offset : offsets) command.push_back(fmt::format("{:#x}", kCodeAddress + offset));
  const Result result = run_hotline(command);
  EXPECT_EQ(result.status, 0) << result.err;
  return result.out;
}

TEST(CodeXl, AnEntryDescribesTheCodeThatEndsAtIt) {
  const Scratch scratch;
  const std::string path = scratch.write("a.jnc", linux_block(run_inlining_mix()));
  EXPECT_EQ(symbolized(path, {0, 0xf}), "run\nList.java:10\n\nrun\nList.java:10\n\n");
  EXPECT_EQ(symbolized(path, {0x10}), "mix\nMixer.java:30\nrun\nList.java:11\n\n");
  EXPECT_EQ(symbolized(path, {0x30, kCodeSize}), "run\nList.java:0\n\n??\n??:0\n\n");
  EXPECT_EQ(run_hotline({"map", "-e", path}).out, "7f0000001000 40 run\n");
  EXPECT_THAT(run_hotline({"report", path}).err, HasSubstr("hold no samples"));
}

TEST(CodeXl, DumpsStacksMergedRangesAndOneMethodsLines) {
  const Scratch scratch;
  const std::string path = scratch.write("a.jnc", linux_block(run_inlining_mix()));
  EXPECT_THAT(
      run_hotline({"dump", path}).out,
      AllOf(HasSubstr("  void run(int, long[]) in List.java\n"),
            HasSubstr("  0x7f0000001018 +0x18\n    mix@2 (Mixer.java:30)\n    run@6 (List.java:11)\n"),
            ::testing::EndsWith("  run (List.java:11) inlines mix\n    0x7f0000001010-0x7f0000001020\n")));
  EXPECT_THAT(run_hotline({"dump", path, "--function", "mix"}).out,
              ::testing::EndsWith(
                  "long mix(java.lang.String) in Mixer.java\n  offset line\n  0x18   30\n  0x20   30\n"));
  EXPECT_EQ(run_hotline({"dump", path, "--function", "ix"}).status, 1);
}

TEST(CodeXl, TheLogGivesClassesOnlyWhereAnIdProvesThem) {
  const Scratch scratch;
  const std::string block = scratch.write("a.jnc", linux_block(run_inlining_mix()));
  AgentLog log;
  log.load(kCodeAddress, u"List.java", u"app.ist$Node::run(int,long[])", u"/stale/a.jnc");
  log.load(0x100, u"List.java", u"app.ist$Node::run()");
  log.load(0x200, u"Mixer.java", u"app.Mixer::mix(java.lang.String)", u"C:\\stale\\b.jnc");
  const std::string path = scratch.write("77.jcl", log.bytes());
  const std::string caller = "app.List$Node.run(int, long[])\napp/List.java:11\n\n";
  EXPECT_EQ(symbolized(path, {0x10}), "mix\nMixer.java:30\n" + caller);

  scratch.write("b.jnc", linux_block(agent_tables(0x200, {{4, {{kMix, 0}}}}), 0x200));
  EXPECT_EQ(symbolized(path, {0x10}), "app.Mixer.mix\napp/Mixer.java:30\n" + caller);
  EXPECT_EQ(symbolized(block, {0x10}), symbolized(path, {0x10}));
}

TEST(CodeXl, ALogSpeaksOfTheCodeThatWasThereAtItsEnd) {
  const Scratch scratch;
  for (const size_t width : {2, 4}) {
    AgentLog log(width);
    log.load(kCodeAddress + 0x110, u"", u"Native Code::inner stub", u"", 8);
    log.load(kCodeAddress + 0x100, u"", u"Native Code::Interpreter");
    log.load(0x100, u"A.java", u"A::unloaded()").unload(0x100);
    log.load(0x200, u"A.java", u"A::overwritten()").load(0x210, u"A.java", u"A::latest(app.Lock)");
    const std::string path = scratch.write("77.jcl", log.load(0x300, u"A.java", u"app.ock::take()").bytes());
    EXPECT_EQ(
        run_hotline({"map", "-e", path}).out,
        "210 40 A.latest\n300 40 app.Lock.take\n7f0000001100 40 Interpreter\n7f0000001110 8 inner stub\n");
    EXPECT_EQ(symbolized(path, {0x111, 0x118}), "inner stub\n??:0\n\nInterpreter\n??:0\n\n");
    EXPECT_THAT(run_hotline({"dump", path}).out, AllOf(HasSubstr("pid=77 bits=64 application=\"Café\"\n"),
                                                       HasSubstr("\nunload time=6 start=0x100\n")));
  }
  const std::string oldest = scratch.write("0.jcl", AgentLog(4, 0).load(0x100, u"A.java", u"A::f()").bytes());
  EXPECT_EQ(run_hotline({"map", "-e", oldest}).out, "100 40 A.f\n");
}

TEST(CodeXl, ReadsBothWindowsLayouts) {
  const Scratch scratch;
  const AgentTables tables = run_inlining_mix();
  Packer parts = Packer().u64(kCodeAddress).u32(3);
  parts.u32(tables.addresses.size() + 4).u32(0xaa).text(tables.addresses);
  parts.u32(tables.methods.size() + 4).u32(0xbb).text(tables.methods);
  parts.u32(tables.strings.size() + 4).u32(0xcc).text(tables.strings);
  const std::string dump = run_hotline({"dump", scratch.write("4.jnc", windows_block(4, parts))}).out;
  EXPECT_THAT(dump, HasSubstr("mix@2"));
  EXPECT_EQ(dump, run_hotline({"dump", scratch.write("a.jnc", linux_block(tables))}).out);

  Packer lines;
  for (const std::string_view name : {"A.java", "app.A", "run"}) {
    lines.u32(2 * name.size());
    for (const char letter : name) lines.u16(letter);
  }
  lines.u64(kCodeAddress).u32(2).u32(0x10000008).u32(3).u32(0x10000020).u32(4);
  EXPECT_EQ(symbolized(scratch.write("3.jnc", windows_block(3, lines)), {8}), "app.A.run\napp/A.java:4\n\n");
}

TEST(CodeXl, DamageGivesWhatPrecedesItAndTheOffset) {
  const auto dump = [](const std::string& file) {
    const Result result = run_hotline({"dump", Scratch().write("damaged", file)});
    EXPECT_EQ(result.status, 1);
    return result.out + result.err;
  };
  const auto after_one_entry = [&](const AgentEntry& entry) {
    return dump(linux_block(agent_tables(kCodeAddress, {{8, {{0x999, 0}, {kRun, 0}}}, entry})));
  };
  EXPECT_THAT(after_one_entry({9, {}}), AllOf(HasSubstr("[unknown: method 0x999]@0"), HasSubstr("run@0"),
                                              HasSubstr("offset 172: an entry has 0 frames")));
  EXPECT_THAT(after_one_entry({0x900, {{kRun, 0}}}), HasSubstr("outside the code"));
  EXPECT_THAT(dump(linux_block(run_inlining_mix()).substr(0, 300)),
              HasSubstr("offset 300: its section headers"));

  const std::string one = AgentLog().load(0x100, u"A.java", u"A::f()").bytes();
  EXPECT_THAT(dump(one + Packer().u32(0).u64(0).bytes()),
              AllOf(HasSubstr("name=\"A.f()\""), HasSubstr(fmt::format("damaged at offset {}", one.size()))));
  EXPECT_THAT(dump(one + Packer().u32(7).bytes()), HasSubstr("unknown type 7"));
}

Input shared_input(const std::string& relative) {
  const std::string path = shared_data("jnc/" + relative);
  return {path, MappedFile::open(path)};
}

TEST(CodeXl, MeetsTheSharedExpectationsOfEachFile) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const auto& row : shared_table("jnc/expected-jcl.tsv")) {
    const codexl::Log log = codexl::parse_log(shared_input(row[0]).bytes());
    EXPECT_EQ(fmt::format("{} {} {}{}", log.pid, log.application, log.records.size(), log.damage),
              fmt::format("{} {} {}", row[1], row[2], row[3]));
  }
  for (const auto& row : shared_table("jnc/expected.tsv")) {
    codexl::JitCode jit(shared_input(row[0]));
    const codexl::Code code = jit.all_code().at(0);
    const codexl::Block& block = jit.block_of(code);
    size_t deepest = 0;
    for (const codexl::Entry& entry : block.entries) deepest = std::max(deepest, entry.frames.size());
    EXPECT_EQ(row,
              split(fmt::format("{}\t{}\t{:#x}\t{}\t{}\t{}\t{}{}", row[0], code.load->name, code.start,
                                code.size, block.entries.size(), block.methods.size(), deepest, jit.damage()),
                    '\t'));
  }
}

TEST(CodeXl, MeetsTheSharedInlineStacksAndLineTables) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const std::string folder : {"jdk8/", "jdk17/"}) {
    for (const auto& row : shared_table("jnc/" + folder + "frames.tsv")) {
      codexl::JitCode jit(shared_input(folder + row[0]));
      std::string stack;
      for (const SiteFrame& frame :
           jit.frames_at(jit.all_code()[0].start + std::stoul(row[1], nullptr, 16) - 1)) {
        stack.insert(0, fmt::format(";{}@{}({}:{})", split(frame.function->name, '.').back(),
                                    frame.bytecode_index, frame.source_file(), frame.line));
      }
      EXPECT_EQ(stack, ";" + row[2]) << row[0] << " " << row[1];
    }
    std::map<std::pair<std::string, std::string>, std::string> tables;  // By file and method.
    std::pair<std::string, std::string> current;
    for (const auto& row : shared_table("jnc/" + folder + "codexl-reader.tsv", false)) {
      if (row[0] == "file") current = {row[1], row[5]};
      if (row[0] == "line") tables[current] += fmt::format("  {:<6} {}\n", row[1], row[2]);
    }
    for (const auto& [key, table] : tables) {
      EXPECT_THAT(
          run_hotline({"dump", shared_data("jnc/" + folder + key.first), "--function", key.second}).out,
          ::testing::EndsWith("offset line\n" + table));
    }
  }
}

}  // namespace
}  // namespace hotline::testing
