#include <fmt/core.h>
#include <rapidcheck.h>

#include <nlohmann/json.hpp>

#include "fixtures.h"
#include "formats/common/gzip.h"
#include "formats/svg/write.h"
#include "formats/viewers/firefox.h"
#include "formats/viewers/speedscope.h"

namespace hotline::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::ContainsRegex;

std::string written(const std::function<void(const TextSink&)>& write) {
  std::string text;
  write([&](std::string_view piece) { text += piece; });
  return text;
}

// "TIME WEIGHT root:LINE;...;leaf:LINE" for each sample of a thread.
std::vector<std::string> firefox_samples(const json& thread) {
  const auto cell = [&](const char* table, const char* column, const json& row) {
    return thread[table][column].at(row.get<size_t>());
  };
  std::vector<std::string> samples;
  for (size_t i = 0; i < thread["samples"]["length"]; ++i) {
    std::string path;
    for (json stack = cell("samples", "stack", i); !stack.is_null();
         stack = cell("stackTable", "prefix", stack)) {
      const json frame = cell("stackTable", "frame", stack);
      const std::string name = thread["stringArray"].at(
          cell("funcTable", "name", cell("frameTable", "func", frame)).get<size_t>());
      path.insert(
          0, fmt::format("{}:{}{}", name, cell("frameTable", "line", frame).dump(), path.empty() ? "" : ";"));
    }
    samples.push_back(fmt::format("{} {} {}", cell("samples", "time", i).dump(),
                                  cell("samples", "weight", i).dump(), path));
  }
  return samples;
}

Profile timed_profile() {
  Profile profile = known_profile();
  const std::array<Nanoseconds, 4> milliseconds{500, 12, 40, 532};
  for (size_t i = 0; i < milliseconds.size(); ++i) profile.samples[i].time = milliseconds[i] * kMillisecond;
  return profile;
}

TEST(Firefox, KeepsThreadsTimesAndLines) {
  const json file = json::parse(written([](const TextSink& sink) { write_firefox(timed_profile(), sink); }));
  EXPECT_EQ(file["meta"]["product"], "app");
  EXPECT_THAT(firefox_samples(file["threads"].at(0)),
              ElementsAre("12 25 main:5;run:13", "500 60 main:5;run:12;mix:3",
                          "532 5 [truncated: stack copy full]:null;ns::f(int, char):null"));
  EXPECT_EQ(file["threads"].at(1)["name"], "worker");
  EXPECT_THAT(firefox_samples(file["threads"][1]), ElementsAre("40 10 main:6;run:14;run:2"));
}

TEST(Firefox, EachThreadHasItsOwnMarks) {
  Profile profile;
  for (const uint32_t tid : {1, 2}) {
    const ThreadId thread = profile.threads.add({.tid = tid});
    profile.samples.push_back({.thread = thread});
    profile.marks.push_back({tid * kMillisecond, thread, profile.strings.add("checkout")});
  }
  const json file = json::parse(written([&](const TextSink& sink) { write_firefox(profile, sink); }));
  EXPECT_EQ(file["threads"][0]["markers"]["startTime"], json::array({1}));
  EXPECT_EQ(file["threads"][1]["markers"]["startTime"], json::array({2}));
}

TEST(Speedscope, KeepsThreadsPausesAndLines) {
  const json file =
      json::parse(written([](const TextSink& sink) { write_speedscope(timed_profile(), true, sink); }));
  const json& thread = file["profiles"].at(0);
  EXPECT_EQ(thread["name"], "main (40)");
  EXPECT_EQ(thread["samples"], R"([[0, 1], [], [0, 3, 2], [4, 5]])"_json);
  EXPECT_EQ(thread["weights"], R"([25000000, 445500000, 60000000, 5000000])"_json);
  EXPECT_EQ(thread["endValue"], 535'500'000);
  EXPECT_EQ(file["shared"]["frames"][2],
            R"json({"name": "mix (hash.h:3)", "file": "hash.h", "line": 3})json"_json);
  EXPECT_EQ(file["profiles"].at(1)["startValue"], 35'500'000);
}

TEST(Viewers, AnyNameStaysText) {
  const auto any_name =
      rc::gen::container<std::string>(rc::gen::elementOf(std::string_view("a\"\\<&>\n\xff\xc3\xa9\0", 11)));
  EXPECT_TRUE(rc::check([&] {
    const std::string name = *any_name;
    Profile profile = known_profile();
    for (uint32_t id = 1; id < profile.strings.size(); ++id) profile.strings[StringId{id}] = name;
    profile.notes = {name};
    RC_ASSERT(json::accept(written([&](const TextSink& sink) { write_firefox(profile, sink); })));
    RC_ASSERT(json::accept(written([&](const TextSink& sink) { write_speedscope(profile, true, sink); })));
    const std::string svg =
        written([&](const TextSink& sink) { write_svg(profile, {.captions = {name}}, sink); });
    RC_ASSERT(svg.find("<a") == svg.npos && svg.find("&\"") == svg.npos && svg.find('\xff') == svg.npos);
    RC_ASSERT(std::ranges::count(svg, '<') == std::ranges::count(svg, '>'));
  }));
}

TEST(Svg, BoxesAreAsWideAsTheirShares) {
  const std::string svg =
      run_hotline({"export", "-", "--format", "svg"}, {.input = recording_of(known_profile())}).out;
  EXPECT_THAT(
      svg,
      AllOf(HasSubstr(">100 samples of cpu-clock in 1.00 s<"), Not(HasSubstr("<script")),
            ContainsRegex(
                R"(<title>mix \(60 samples, 60.00%\)</title><rect x="69.00" y="[0-9]+" width="707.00")")));
}

// Searching the name anew for each scope would take hours.
TEST(Svg, ANameOfAMillionScopesKeepsItsLast) {
  std::string name;
  for (int scope = 0; scope < 1'000'000; ++scope) name += "a.";
  const Profile profile = open_bytes("main 1\nmain;" + name + "Cart.total 1\n").profile;
  EXPECT_NE(written([&](const TextSink& sink) { write_svg(profile, {}, sink); }).find("a.Cart.total</text>"),
            std::string::npos);
}

TEST(Svg, ADifferenceShowsWhatGrewShrankAndWent) {
  const Scratch scratch;
  const std::string svg = run_hotline({"export", "--format", "svg", "--base",
                                       scratch.write("old", "m;grew 1000\nm;gone 500\nm;same 1000\n"),
                                       scratch.write("new", "m;grew 2000\nm;same 1010\n")})
                              .out;
  EXPECT_THAT(svg, AllOf(ContainsRegex("grew \\(1000 → 2000 samples, \\+1000\\)</title>[^>]*fill=\"#ff"),
                         ContainsRegex("gone \\(500 → 0 samples, -500\\)</title>[^>]*fill=\"#....ff"),
                         ContainsRegex("same [^<]*within sampling noise\\)</title>[^>]*fill=\"#e4e4e4")));
}

TEST(Export, TheFormatFollowsFromTheName) {
  const Scratch scratch;
  const auto exported = [&](const std::string& name) {
    const Result result = run_hotline({"export", "-", "-o", scratch.path(name)}, {.input = "main;run 3\n"});
    return result.status == 0 ? scratch.read(name) : result.err;
  };
  EXPECT_THAT(exported("a.svg"), ::testing::StartsWith("<svg"));
  EXPECT_THAT(exported("a.speedscope.json"), HasSubstr("speedscope.app"));
  EXPECT_THAT(gunzip(as_bytes(exported("a.json.gz"))).bytes, HasSubstr("preprocessedProfileVersion"));
  EXPECT_EQ(exported("a.folded"), "main;run 3\n");
  EXPECT_EQ(open_bytes(exported("a.pb.gz")).profile.header.capture, "pprof");
  EXPECT_EQ(open_bytes(exported("callgrind.out.1")).profile.header.capture, "callgrind");
  EXPECT_THAT(exported("a.png"), HasSubstr("give --format"));
}

}  // namespace
}  // namespace hotline::testing
