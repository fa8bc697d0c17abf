#include <filesystem>
#include <map>
#include <set>

#include "hotspot/jdk_test.h"
#include "runtimes/hotspot/methods/class_origins.h"
#include "support/racing.h"

namespace hotline::testing {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;

TEST(ClassOrigin, IsThePathThatItsUrlStandsFor) {
  using hotspot::origin_of_url;
  EXPECT_EQ(origin_of_url("file", "/app/a%20b%2/classes/"), "/app/a b%2/classes");
  EXPECT_EQ(origin_of_url("jrt", "/jdk.compiler"), "jrt:/jdk.compiler");
  EXPECT_EQ(origin_of_url("jar", "file:/app.jar!/BOOT-INF/lib/c.jar!/"), "/app.jar!/BOOT-INF/lib/c.jar");
  EXPECT_EQ(origin_of_url("jar", "nested:/app.jar/!BOOT-INF/classes/!/"), "/app.jar/!BOOT-INF/classes");
  EXPECT_EQ(origin_of_url("jar", "https://me:secret@example.org/a.jar!/"), "https:/a.jar");
}

// By how their functions' names begin.
std::set<std::string> origins_of(const Profile& profile, std::string_view prefix) {
  std::set<std::string> origins;
  for (const Function& function : profile.functions) {
    if (profile[function.name].starts_with(prefix)) origins.insert(profile[function.origin]);
  }
  return origins;
}

TEST_P(EachJdk, EachMethodHasTheJarOrFolderOfItsClass) {
  const RacesAProcess racing(RacesAProcess::LostUnder::tsan);
  std::vector<Arguments> layouts{{}, {"-XX:-UseCompressedOops", "-XX:+UseSerialGC", "-Xshare:off"}};
  if (release() >= 17) layouts.push_back({"-XX:+UseZGC", "-Xmx128m"});
  if (release() >= 25) layouts.push_back({"-XX:+UseCompactObjectHeaders"});
  const std::string jar = scratch_.path("a library.jar");
  const Arguments plain = java("Garbage", {"150"}, {"-cp", jar + ":" + scratch_.path()});
  ASSERT_EQ(run({tool("jar"), "cf", jar, "Work.class"}, {.directory = scratch_.path()}).status, 0);
  for (const Arguments& layout : layouts) {
    SCOPED_TRACE(::testing::PrintToString(layout));
    Arguments command = plain;
    command.insert(command.begin() + 1, layout.begin(), layout.end());
    record(command);
    const Profile read = profile();
    const auto expect_origin = [&](std::string_view prefix, const std::string& origin) {
      std::set<std::string> origins = origins_of(read, prefix);
      // ZGC leaves references to moved objects until its next cycle, and those lead nowhere.
      if (std::ranges::count(layout, "-XX:+UseZGC") != 0 && origins.size() > 1) origins.erase("");
      EXPECT_THAT(origins, ElementsAre(origin)) << prefix;
    };
    expect_origin("Garbage", scratch_.path());
    expect_origin("Work.", jar);
    expect_origin("java.lang.Integer.", release() == 8 ? "jrt:/" : "jrt:/java.base");
  }
}

TEST_P(EachJdk, AnAttachedJvmHasOriginsAndNamesForItsOwnThreads) {
  Child jvm(java("Garbage", {"60000"}, {"-XX:+UseParallelGC", "-Xmx48m"}), {.ordinary_user = true});
  jvm.wait_for("running");
  record({}, {"-p", jvm.pid_text(), "-d", "1"});
  EXPECT_THAT(origins_of(profile(), "Garbage"), ElementsAre(scratch_.path()));
  EXPECT_THAT(thread_names(), Contains(ContainsRegex("^(Par)?GC (task t|T)hread#[0-9]")));
}

}  // namespace
}  // namespace hotline::testing
