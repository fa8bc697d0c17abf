#include <nlohmann/json.hpp>

#include "base/error.h"
#include "fixtures.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

const std::string kProfile = R"json({"nodes":[
  {"id":1,"callFrame":{"functionName":"(root)","url":"","lineNumber":-1},"hitCount":0,"children":[2,4]},
  {"id":2,"callFrame":{"functionName":"","url":"file:///my%20app/a.mjs","lineNumber":0},"hitCount":0,"children":[3]},
  {"id":3,"callFrame":{"functionName":"hash","url":"file:///my%20app/a.mjs","lineNumber":9},"hitCount":3,
   "positionTicks":[{"line":12,"ticks":2},{"line":11,"ticks":1}]},
  {"id":4,"callFrame":{"functionName":"(garbage collector)","url":"","lineNumber":-1},"hitCount":1}],
  "startTime":5000,"endTime":11000,"samples":[2,3,3,4,3],"timeDeltas":[500,1000,1000,1000,1100]})json";

TEST(CpuProfile, HasHitsByLineAndTimes) {
  const Profile profile = open_bytes(kProfile).profile;
  EXPECT_EQ(folded_text(profile, true),
            "(anonymous);hash (/my app/a.mjs:11) 1\n(anonymous);hash (/my app/a.mjs:12) 2\n[garbage "
            "collection] 1\n");
  EXPECT_EQ(profile.samples.at(2).time, 3500 * kMicrosecond);
  EXPECT_EQ(profile.header.period, kMillisecond);
  EXPECT_EQ(profile.duration, 6 * kMillisecond);
}

TEST(CpuProfile, TheOldNestedFormAndOneWithoutHitsAreRead) {
  EXPECT_EQ(folded_text(open_bytes(R"json({"head":{"functionName":"(root)","id":1,"hitCount":0,"children":[
      {"children":[{"functionName":"b","id":3,"hitCount":2}],"functionName":"a","id":2,"hitCount":1}]}})json")
                            .profile),
            "a 1\na;b 2\n");
  EXPECT_EQ(
      folded_text(open_bytes(R"json({"samples":[2,2],"nodes":[{"id":1,"callFrame":{"functionName":"(root)"}},
      {"id":2,"parent":1,"callFrame":{"functionName":"a"}}]})json")
                      .profile),
      "a 2\n");
}

TEST(CpuProfile, ACutFileKeepsItsWholeNodes) {
  const size_t size = kProfile.find("(garbage");
  const ReadResult read = open_bytes(kProfile.substr(0, size));
  EXPECT_EQ(folded_text(read.profile), "(anonymous);hash 3\n");
  EXPECT_THAT(read.damage, HasSubstr("offset " + std::to_string(size) + ": the file is cut short"));
}

TEST(CpuProfile, ACycleIsRefused) {
  EXPECT_THROW(
      open_bytes(R"({"nodes":[{"id":1,"callFrame":{"functionName":"a"},"hitCount":1,"children":[1]}]})"),
      Error);
}

TEST(CpuProfile, NodesOwnHitCountsAreKept) {
  if (find_program("node").empty()) GTEST_SKIP() << "Node is not installed";
  const Scratch scratch;
  scratch.write(
      "app.js",
      "function hash(n) {\n let h = 1;\n while (n--) h = (h * 31 + n) | 0;\n return h;\n}\nhash(1e8);\n");
  run({"node", "--cpu-prof", "--cpu-prof-name=app.cpuprofile", "app.js"}, {.directory = scratch.path()});
  const nlohmann::json file = nlohmann::json::parse(scratch.read("app.cpuprofile"));
  int64_t total = 0;
  int64_t in_hash = 0;
  for (const nlohmann::json& node : file["nodes"]) {
    total += node.value("hitCount", 0);
    if (node["callFrame"]["functionName"] == "hash") in_hash += node.value("hitCount", 0);
  }
  const Profile profile = open_profiles({scratch.path("app.cpuprofile")}).profile;
  EXPECT_GT(in_hash, 0);
  EXPECT_EQ(total_of(profile), total);
  EXPECT_EQ(self_by_name(profile)["hash"], in_hash);
  EXPECT_THAT(folded_text(profile, true), HasSubstr("hash (" + scratch.path("app.js") + ":"));
}

}  // namespace
}  // namespace hotline::testing
