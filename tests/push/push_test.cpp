#include <gmock/gmock.h>

#include <filesystem>

#include "base/error.h"
#include "profile/builder.h"
#include "push/pusher.h"
#include "push/server/ingest_server.h"
#include "support/paths.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using namespace std::chrono_literals;

const uint64_t kFirstSecond = clock_now(CLOCK_REALTIME) / kSecond;
constexpr PushLimits kPatient{.request_timeout = 60s, .attempts = 3, .first_pause = 1ms, .final_wait = 60s};

Profile numbered_interval(uint64_t number) {
  return {.header = {.period = kMillisecond, .start = (kFirstSecond + number) * kSecond},
          .duration = kSecond};
}

std::vector<uint64_t> numbers_sent_to(const IngestServer& server) {
  std::vector<uint64_t> numbers;
  for (IngestRequest request : server.requests())
    numbers.push_back(std::stoul(request.query["from"]) - kFirstSecond);
  return numbers;
}

// Returns what the pusher has said by the time that it is gone.
std::vector<std::string> with_pusher(const std::string& url, const PushLimits& limits,
                                     const std::function<void(Pusher&)>& use) {
  std::vector<std::string> messages;
  {
    Pusher pusher({.url = url}, limits, [&](std::string_view text) { messages.emplace_back(text); });
    use(pusher);
  }
  return messages;
}

std::vector<std::string> push_two(const std::string& url, const PushLimits& limits = kPatient) {
  return with_pusher(url, limits, [](Pusher& pusher) {
    for (const uint64_t number : {0, 1}) pusher.push(numbered_interval(number));
  });
}

TEST(Pusher, RetriesInOrderAndSaysSoOnce) {
  const IngestServer server({503, 503, 200});
  EXPECT_THAT(push_two(server.url()), ElementsAre(HasSubstr("HTTP status 503"), HasSubstr("works again")));
  EXPECT_THAT(numbers_sent_to(server), ElementsAre(0, 0, 0, 1));
}

TEST(Pusher, GivesUpAfterItsAttempts) {
  const IngestServer server({429});
  EXPECT_THAT(push_two(server.url()),
              ElementsAre(HasSubstr("429"), HasSubstr("2 of 2 intervals did not reach")));
  EXPECT_THAT(numbers_sent_to(server), ElementsAre(0, 0, 0, 1, 1, 1));
}

TEST(Pusher, NeitherRetriesARefusalNorFollowsARedirect) {
  for (const int status : {307, 400, 401, 422}) {
    const IngestServer server({status});
    push_two(server.url());
    EXPECT_THAT(numbers_sent_to(server), ElementsAre(0, 1)) << status;
  }
}

TEST(Pusher, RetriesWhenTheRateWasExceeded) {
  const IngestServer server({IngestServer::kOverTheRate, 200});
  EXPECT_THAT(push_two(server.url()), ElementsAre(HasSubstr("resource_exhausted"), HasSubstr("works again")));
  EXPECT_THAT(numbers_sent_to(server), ElementsAre(0, 0, 1));
}

// Each sample has a function of its own, whose number is its weight.
Profile interval_of(int64_t samples, size_t name_size, Nanoseconds duration) {
  ProfileBuilder builder;
  Profile& profile = builder.profile();
  profile.header = {.period = kMillisecond, .start = clock_now(CLOCK_REALTIME) - duration};
  profile.duration = duration;
  for (int64_t i = 1; i <= samples; ++i) {
    const SiteFrame frame = named_frame(fmt::format("{:x>{}}", i, name_size), FrameKind::native);
    profile.samples.push_back({.time = duration / samples * (i - 1),
                               .weight = i,
                               .stack = builder.stack({}, builder.location({frame}))});
  }
  return std::move(profile);
}

int64_t weight_taken_by(const IngestServer& server) {
  const Scratch scratch;
  int64_t total = 0;
  for (const IngestRequest& request : server.requests()) {
    if (request.status == 200) total += Stacks(scratch.write("part.pb.gz", request.body)).total();
  }
  return total;
}

TEST(Pusher, AnIntervalPastTheServersLimitsArrivesWholeInParts) {
  for (const auto& [samples, name_size] : {std::pair<int64_t, size_t>{17'000, 1}, {5000, 1000}}) {
    const IngestServer server;
    Profile interval = interval_of(samples, name_size, 15 * kSecond);
    EXPECT_THAT(with_pusher(server.url(), kPatient, [&](Pusher& pusher) { pusher.push(interval); }),
                ElementsAre());
    EXPECT_EQ(weight_taken_by(server), samples * (samples + 1) / 2);
  }
}

TEST(Pusher, SendsMemoryByItselfUnderTheNamesOfGosHeapProfiles) {
  const IngestServer server;
  Profile interval = interval_of(3, 1, 15 * kSecond);
  interval.measures = {{"alloc", "bytes", {{.weight = 4000, .stack = interval.samples[0].stack}}},
                       {"live", "bytes", {{.weight = 500, .stack = interval.samples[1].stack}}}};
  EXPECT_THAT(with_pusher(server.url(), kPatient, [&](Pusher& pusher) { pusher.push(interval); }),
              ElementsAre());
  std::vector<std::string> headlines;
  for (const IngestRequest& request : server.requests()) {
    const std::string out = run_hotline({"report", "-", "--by", "function"}, {.input = request.body}).out;
    headlines.push_back(out.substr(0, out.find(" in ")));
  }
  EXPECT_THAT(headlines, ElementsAre("6 samples", "4.00 KB of alloc_space", "500 B of inuse_space"));
  EXPECT_THAT(run_hotline({"report", "-", "--event", "live"}, {.input = server.requests().at(2).body}).out,
              HasSubstr("500 B live\n"));
}

TEST(Pusher, TheLastHourOfALongIntervalArrives) {
  const IngestServer server;
  // A sample in each ten minutes, from 85 minutes ago.
  Profile interval = interval_of(9, 1, 90 * 60 * kSecond);
  interval.header.start += 5 * 60 * kSecond;
  EXPECT_THAT(with_pusher(server.url(), kPatient, [&](Pusher& pusher) { pusher.push(interval); }),
              ElementsAre(HasSubstr("too old"), HasSubstr("works again"), HasSubstr("1 of 1")));
  EXPECT_EQ(weight_taken_by(server), 4 + 5 + 6 + 7 + 8 + 9);
}

TEST(Pusher, ARequestTimesOut) {
  const IngestServer server({IngestServer::kNoAnswer});
  EXPECT_THAT(push_two(server.url(), {.request_timeout = 50ms, .attempts = 1, .final_wait = 60s}),
              ElementsAre(HasSubstr("Timeout"), HasSubstr("2 of 2")));
}

TEST(Pusher, ASilentServerBlocksNothingAndCostsTheOldestIntervals) {
  IngestServer server({IngestServer::kNoAnswer});
  PushLimits limits = kPatient;
  limits.queued_intervals = 3;
  const auto messages = with_pusher(server.url(), limits, [&](Pusher& pusher) {
    pusher.push(numbered_interval(0));
    ASSERT_TRUE(eventually([&] { return !server.requests().empty(); }));
    for (uint64_t number = 1; number < 100; ++number) pusher.push(numbered_interval(number));
    server.answer_from_now_on(200);
  });
  EXPECT_THAT(numbers_sent_to(server), ElementsAre(0, 97, 98, 99));
  EXPECT_THAT(messages, Contains(HasSubstr("97 of 100 intervals")));
}

TEST(Pusher, TheWaitAtTheEndIsBounded) {
  const IngestServer server({IngestServer::kNoAnswer});
  const auto messages =
      with_pusher(server.url(), {.request_timeout = 1h, .final_wait = 1ms}, [&](Pusher& pusher) {
        pusher.push(numbered_interval(0));
        ASSERT_TRUE(eventually([&] { return !server.requests().empty(); }));
      });
  EXPECT_THAT(messages, ElementsAre(HasSubstr("no answer came"), HasSubstr("1 of 1")));
}

// The endpoint only builds requests; nothing here is sent.
TEST(PyroscopeEndpoint, RefusesWhatTheServerWouldMisreadOrWouldLeak) {
  const auto refusal = [](const PushOptions& options) -> std::string {
    try {
      return PyroscopeEndpoint(options).request_url(0, 0);
    } catch (const UsageError& error) {
      return error.what();
    }
  };
  const std::string url = "http://127.0.0.1:4040";
  EXPECT_THAT(refusal({"127.0.0.1:4040"}), HasSubstr("starts with http://"));
  EXPECT_THAT(refusal({"file:///tmp/x"}), HasSubstr("starts with http://"));
  EXPECT_THAT(refusal({url, {"env"}}), HasSubstr("NAME=VALUE"));
  EXPECT_THAT(refusal({url, {"a-b=c"}}), HasSubstr("cannot name a label"));
  EXPECT_THAT(refusal({url, {"a=b,c=d"}}), HasSubstr("holds a comma"));
  EXPECT_THAT(refusal({url, {"a=b", "a=c"}}), HasSubstr("given twice"));
  EXPECT_THAT(refusal({"http://me:hunter2@pyroscope.invalid"}),
              AllOf(HasSubstr("unencrypted"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(refusal({"https://me:hunter2@pyroscope.invalid/x/ingest/", {}, "g++"}),
              ::testing::StartsWith("https://pyroscope.invalid/x/ingest?name=g__%7B%7D&"));
}

TEST(RecordPush, SendsEachIntervalAsGoReadsIt) {
  const Scratch scratch;
  const IngestServer server;
  const Result result =
      run_hotline({"record", "--rotate", "1s", "--push", server.url() + "/base/", "--label", "env=café & co",
                   "--label", "zone=b", "--", scratch.compile("tests/push/programs/spin.c", "spin")},
                  {.directory = scratch.path(),
                   .environment = {{"PYROSCOPE_BASIC_AUTH_USER", "me"},
                                   {"PYROSCOPE_BASIC_AUTH_PASSWORD", "hunter2\n"},
                                   {"PYROSCOPE_TENANT_ID", "team-a"}}});
  ASSERT_EQ(result.status, 0) << result.err;
  const size_t files = scratch.recordings().size();
  int64_t recorded = 0;
  for (const std::string& path : scratch.recordings()) recorded += Stacks(path).count(";spin(;|$)");
  EXPECT_GE(files, 2);
  EXPECT_GT(recorded, 500);
  ASSERT_EQ(server.requests().size(), files);

  Arguments pprof{"go", "tool", "pprof", "-top", "-focus=^spin$"};
  for (IngestRequest request : server.requests()) {
    EXPECT_EQ(request.path, "/base/ingest");
    EXPECT_EQ(request.query["name"], "spin{env=café & co,zone=b}");
    EXPECT_EQ(request.headers["authorization"], "Basic bWU6aHVudGVyMg==");
    EXPECT_EQ(request.headers["x-scope-orgid"], "team-a");
    pprof.push_back(scratch.write(fmt::format("{}.pb.gz", pprof.size()), request.body));
  }
  if (find_program("go").empty()) GTEST_SKIP() << "Go is not installed";
  EXPECT_THAT(run(pprof).out, ::testing::ContainsRegex(fmt::format("% +{} +[0-9.]+%  spin\n", recorded)));
  EXPECT_THAT(run({"go", "tool", "pprof", "-raw", pprof[5]}).out,
              AllOf(HasSubstr("cpu/nanoseconds"), HasSubstr("process:[spin]"), Not(HasSubstr("tid:"))));
}

TEST(RecordPush, ARefusalCostsNeitherTheRecordingNorTheStatusNorASecret) {
  const Scratch scratch;
  const IngestServer server({400});
  const Result result = run_hotline(
      {"record", "--push", server.url(), "--label", "service_name=shop", "--", "sh", "-c", "exit 7"},
      {.directory = scratch.path(), .environment = {{"PYROSCOPE_AUTH_TOKEN", "s3cret"}}});
  EXPECT_EQ(result.status, 7);
  EXPECT_THAT(result.err,
              AllOf(HasSubstr("HTTP status 400"), HasSubstr("Bearer [secret]"), Not(HasSubstr("s3cret"))));
  EXPECT_EQ(server.requests().at(0).headers["authorization"], "Bearer s3cret");
  EXPECT_EQ(server.requests().at(0).query["name"], "shop{service_name=shop}");
  EXPECT_EQ(run_hotline({"report"}, {.directory = scratch.path()}).status, 0);
}

TEST(RecordPush, BadSettingsStopItBeforeTheCommandRuns) {
  const Scratch scratch;
  const IngestServer server;
  const Result result =
      run_hotline({"record", "--push", server.url(), "--", "touch", "ran"},
                  {.directory = scratch.path(), .environment = {{"PYROSCOPE_TENANT_ID", "a\nB: c"}}});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("PYROSCOPE_TENANT_ID holds a control character"));
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
}

}  // namespace
}  // namespace hotline::testing
