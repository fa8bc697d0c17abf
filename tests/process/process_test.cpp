#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "process/mappings.h"
#include "process/procfs.h"
#include "support/scratch.h"

namespace hotline::testing {
namespace {

RC_GTEST_PROP(Mappings, TheLatestMappingOfEachByteWins,
              (const std::vector<std::pair<uint8_t, uint8_t>>& ranges)) {
  Mappings mappings;
  std::map<Address, std::pair<std::string, uint64_t>> model;
  for (size_t i = 0; i < ranges.size(); ++i) {
    const Address start = ranges[i].first;
    const Address end = start + ranges[i].second % 32;
    mappings.add({.start = start, .end = end, .file_offset = FileOffset{1000}, .path = std::to_string(i)},
                 [](auto&) {});
    for (Address address = start; address < end; ++address)
      model[address] = {std::to_string(i), 1000 + address - start};
  }
  for (Address address = 0; address < 300; ++address) {
    const Mapping* found = mappings.find(address);
    RC_ASSERT((found != nullptr) == model.contains(address));
    if (found != nullptr)
      RC_ASSERT(model[address] == std::pair(found->path, raw(found->file_offset) + address - found->start));
  }
}

RC_GTEST_PROP(ThreadStat, ANameMayHoldAnything, (const std::string& name)) {
  std::string text = "12 (" + name + ") R ) S";
  for (int field = 4; field <= 52; ++field) text += " " + std::to_string(field);
  const auto stat = ThreadStat::parse(text);
  RC_ASSERT(stat && stat->name == name + ") R " && stat->state == 'S');
  RC_ASSERT(stat->parent == 4U && stat->main_stack_top == 28U && stat->cpu == 39);
}

RC_GTEST_PROP(Printable, LeavesNoControlCharacterAndThenChangesNothing, (const std::string& text)) {
  const std::string shown = printable(text);
  RC_ASSERT(std::ranges::none_of(shown, [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; }));
  RC_ASSERT(printable(shown) == shown);
}

TEST(RootDirectory, OpensOnlyRegularFilesInsideTheRoot) {
  const Scratch scratch;
  const std::string outside = scratch.write("secret", "outside");
  scratch.write("root/secret", "inside");
  std::filesystem::create_symlink(outside, scratch.path("root/absolute"));
  std::filesystem::create_symlink("../../../secret", scratch.path("root/relative"));
  mkfifo(scratch.path("root/fifo").c_str(), 0666);

  const RootDirectory root(scratch.path("root"));
  EXPECT_EQ(as_text(root.map("/../secret")->bytes()), "inside");
  EXPECT_EQ(as_text(root.map("/relative")->bytes()), "inside");
  EXPECT_FALSE(root.map("/absolute"));
  EXPECT_FALSE(root.map("/fifo"));
  EXPECT_FALSE(root.map("/"));
  for (const char* path : {"/dev/zero", "/proc/self/exe", "/proc/self/environ"})
    EXPECT_FALSE(RootDirectory("/").map(path)) << path;
}

TEST(MappedFile, AFileCutShortReadsAsZerosAndSaysSo) {
  const Scratch scratch;
  const std::string path = scratch.write("large", std::string(2 << 20, 'x'));
  const MappedFile file = MappedFile::open(path);
  EXPECT_FALSE(file.changed());
  std::filesystem::resize_file(path, 0);
  EXPECT_EQ(file.bytes()[1 << 20], 0);
  EXPECT_TRUE(file.changed());
}

}  // namespace
}  // namespace hotline::testing
