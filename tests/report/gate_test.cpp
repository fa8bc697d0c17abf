#include "report/gate.h"

#include <gmock/gmock.h>

#include "profile/outcome.h"

namespace hotline::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum Verdict::Kind;
using End = Outcome::End;

Profile count_of(const Outcome& outcome) {
  return {.header = {.unit = "bytecodes", .capture = "count"}, .outcome = outcome};
}

Verdict verdict_of(const Profile& before, const Profile& after, int64_t new_total = 1000) {
  return apply_gate(before, after, {1000, new_total}, 2);
}

TEST(Gate, BothRunsMustEndAlikeAndNeitherCrashNorTimeOut) {
  const auto kind = [](const Outcome& before, const Outcome& after) {
    return verdict_of(count_of(before), count_of(after)).kind;
  };
  EXPECT_EQ(kind({End::exited, 0}, {End::exited, 0}), passed);
  EXPECT_EQ(kind({End::exited, 1}, {End::exited, 1}), passed);
  EXPECT_EQ(kind({End::signalled, 2}, {End::signalled, 2}), passed);
  EXPECT_EQ(kind({End::exited, 0}, {End::exited, 1}), refused);
  EXPECT_EQ(kind({End::exited, 1}, {End::exited, 0}), refused);
  EXPECT_EQ(kind({End::exited, 2}, {End::signalled, 2}), refused);
  EXPECT_EQ(kind({End::signalled, 11}, {End::signalled, 11}), refused);
  EXPECT_EQ(kind({End::exited, 124}, {End::exited, 124}), refused);
}

TEST(Gate, ACountOfAnEarlierHotlineServesOnlyAsTheOld) {
  const Profile today = count_of({End::exited, 0, {}, {{"opcache", "off"}}});
  const Verdict verdict = verdict_of(count_of({}), today);
  EXPECT_EQ(verdict.kind, passed);
  EXPECT_THAT(verdict.messages, Contains(HasSubstr("the old profile does not say")));
  EXPECT_EQ(verdict_of(count_of({}), today, 1021).kind, exceeded);
  EXPECT_EQ(verdict_of(count_of({}), count_of({End::exited, 1})).kind, refused);
  EXPECT_EQ(verdict_of(today, count_of({})).kind, refused);
  EXPECT_EQ(verdict_of(count_of({}), count_of({})).kind, refused);
  EXPECT_EQ(verdict_of({}, {}).kind, passed);
}

TEST(Gate, AnIncompleteOldRunCanOnlyGiveAPass) {
  Profile part;
  note_incomplete(part, "it was cut");
  EXPECT_THAT(verdict_of(part, {}).messages, ElementsAre("the old run is incomplete: it was cut"));
  EXPECT_EQ(verdict_of(part, {}).kind, passed);
  EXPECT_EQ(verdict_of(part, {}, 2000).kind, refused);
  EXPECT_EQ(verdict_of(part, part).kind, refused);
}

TEST(Gate, LostSamplesMatterIfTheyCouldPassTheLimit) {
  EXPECT_EQ(verdict_of({}, {.losses = {{.count = 20}}}).kind, passed);
  EXPECT_EQ(verdict_of({}, {.losses = {{.count = 21}}}).kind, refused);
  EXPECT_EQ(verdict_of({}, {.losses = {{.count = 21}}}, 1021).kind, exceeded);
}

TEST(Gate, FewerRuntimesAreRefusedUnlessTheyDidLessWork) {
  const auto with = [](const char* count) {
    return count_of({End::exited, 0, {}, {{"runtimes counted", count}}});
  };
  EXPECT_EQ(verdict_of(with("4"), with("5")).kind, passed);
  EXPECT_EQ(verdict_of(with("4"), with("2")).kind, refused);
  EXPECT_EQ(apply_gate(with("4"), with("2"), {1000, 1000, "", 0.5}, 2).kind, passed);
}

TEST(Gate, NamesOnlyTheSettingsThatDiffer) {
  const Profile before =
      count_of({End::exited, 0, {}, {{"extensions", "json"}, {"extensions", "intl"}, {"version", "8"}}});
  const Profile after = count_of({End::exited, 0, {}, {{"version", "8"}, {"extensions", "json"}}});
  EXPECT_THAT(verdict_of(before, after).messages,
              ElementsAre("cannot apply --fail-above: the runs differ in extensions: intl → none"));
}

}  // namespace
}  // namespace hotline::testing
