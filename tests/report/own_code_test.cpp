#include <gmock/gmock.h>
#include <re2/re2.h>

#include "report/made_profile.h"
#include "report/own/attribution.h"

// What is taken as the user's own code, and what each sample is charged to.

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

std::string java(const std::string& package, const std::string& method, const std::string& origin = "") {
  return package + "." + method + "@X.java:1|java|module=" + package + "|origin=" + origin + ";";
}

// The function of the own line of the profile's first sample; empty if it has none.
std::string own_function(MadeProfile& made, const Filter& filter = {}) {
  const Selection selection = select_samples(made.profile(), filter);
  const Attribution attribution(selection);
  const RowId line = attribution.of(selection.profile.samples[0]).line;
  return selection.profile[selection.profile[attribution.lines()[line].function].name];
}

std::string own_function(const std::string& stack, const Filter& filter = {}) {
  MadeProfile made;
  return own_function(made.add(stack, 1), filter);
}

TEST(OwnCode, EveryRuleIsARegularExpression) {
  for (const RuntimeRules& rules : all_rules()) {
    std::vector<std::string_view> patterns{rules.maker, rules.framework_root, rules.vm_binaries};
    for (const CodeRule& rule : rules.code)
      patterns.insert(patterns.end(), {rule.name, rule.file, rule.module, rule.origin});
    for (const RoleRule& rule : rules.functions) patterns.push_back(rule.name);
    for (const RoleRule& rule : rules.threads) patterns.push_back(rule.name);
    for (const std::string_view pattern : patterns) EXPECT_TRUE(RE2(pattern, RE2::Latin1).ok()) << pattern;
  }
}

TEST(OwnCode, NativeLibrariesAreKnownByTheirPathsAndNames) {
  const std::string app = "|module=/srv/app";
  const std::string main = "main@/src/main.c:1" + app + ";";
  for (const std::string& library : std::vector<std::string>{
           "std::sort@/usr/include/c++/12/bits/stl_algo.h:9|inlined" + app,
           "std::sort@/opt/gcc/include/c++/15/bits/stl_algo.h:9|inlined" + app,
           "parse@/src/third_party/json/json.h:9" + app, "sqlite3_step" + app,
           "memcpy@string/memcpy.S:9|module=/opt/root/libc.so.6",
           "deflate@./deflate.c:9|module=/usr/lib/x86_64-linux-gnu/libz.so.1",
           "core::slice::contains@/rustc/5980/library/core/src/slice/mod.rs:9" + app,
           "regex::find@/home/me/.cargo/registry/src/index-6f17/regex-1.9.0/src/lib.rs:9" + app,
           "regexp.MustCompile@/home/me/sdk/src/regexp/regexp.go:9" + app,
           "net/http.(*conn).serve@net/http/server.go:9" + app,
           "memeqbody@/home/me/sdk/src/internal/bytealg/equal_amd64.s:9" + app,
           "example.com/y.Parse@/home/me/go/pkg/mod/example.com/y@v1.2.0/y.go:9" + app}) {
    EXPECT_EQ(own_function(main + library), "main") << library;
  }
  for (const std::string& own : std::vector<std::string>{
           "sort.part.0@/src/sort.c:9" + app, "core::step@/usr/src/app/core.cpp:9" + app,
           "shop/cart.Total@shop/cart/cart.go:9" + app, "mix@/src/mix.c:9|module=/src/build/lib/libmix.so"}) {
    EXPECT_EQ(own_function(main + own), own.substr(0, own.find('@')));
  }
}

TEST(OwnCode, JavaGoesByOriginsAndElseByPackages) {
  const std::string servlet = java("shop", "Orders.get", "/srv/webapps/ROOT/WEB-INF/classes/");
  EXPECT_EQ(own_function(java("org.apache.catalina", "A.run", "/srv/lib/catalina.jar") + servlet +
                         java("rare.db", "Db.query", "/srv/webapps/ROOT/WEB-INF/lib/rare-1.jar") +
                         java("java.util", "A.get", "jrt:/java.base")),
            "shop.Orders.get");
  EXPECT_EQ(own_function(java("shop", "Orders.get") + java("org.h2.command", "Select.run") +
                         java("java.util", "A.get")),
            "shop.Orders.get");
  // One jar holds it all.
  EXPECT_EQ(
      own_function(java("com.acme.cli", "Main.main", "/a.jar") +
                   java("com.acme.core", "Cart.total", "/a.jar") + java("de.rare", "Lib.run", "/a.jar")),
      "com.acme.core.Cart.total");
  // A project's other modules lie among its dependencies.
  EXPECT_EQ(own_function(java("com.acme.web", "Page.show", "/p/target/classes/") +
                         java("com.acme.core", "Cart.total", "/h/.m2/core-1.jar") +
                         java("de.rare", "Lib.run", "/h/.m2/rare-1.jar")),
            "com.acme.core.Cart.total");
  EXPECT_EQ(own_function(java("org.apache.mine", "A.run", "/p/target/classes/") +
                         java("org.apache.commons", "B.run", "/h/.m2/c.jar")),
            "org.apache.mine.A.run");
}

TEST(OwnCode, PhpErlangAndJavaScriptGoByTheirPackageManagers) {
  EXPECT_EQ(
      own_function("show@/srv/src/A.php:1|php;render@/srv/vendor/twig/twig/src/E.php:1|php;md5|php|builtin"),
      "show");
  EXPECT_EQ(own_function("index.php@/w/index.php:1|php;visits@/w/wp-content/plugins/v.php:1|php;query@/w/"
                         "wp-includes/db.php:1|php"),
            "visits");
  EXPECT_EQ(
      own_function("Cart.total/1@lib/cart.ex:1|erlang|module=Cart|origin=/p/lib/cart.ex;"
                   "Rare.run/1@lib/rare.ex:1|erlang|module=Rare|origin=/p/deps/rare/lib/rare.ex;"
                   "Map.new/1@lib/map.ex:1|erlang|module=Map;lists:sort/1@lists.erl:1|erlang|module=lists"),
      "Cart.total/1");
  EXPECT_EQ(
      own_function("JS:*a /srv/a.js:3:1|jit;JS:*b /srv/node_modules/b/b.js:1:1|jit;Builtin:ArrayMap|jit"),
      "JS:*a /srv/a.js:3:1");
}

TEST(OwnCode, AProgramFromAPackageIsOwnAndItsLibrariesAreNot) {
  EXPECT_EQ(own_function("main@m.c:1|module=/usr/bin/git;pack@p.c:1|module=/usr/bin/"
                         "git;deflate@d.c:1|module=/usr/lib/libz.so.1"),
            "pack");
  EXPECT_EQ(own_function(java("com.sun.tools.javac", "Main.main", "jrt:/jdk.compiler") +
                         java("com.sun.tools.javac.comp", "Attr.visit", "jrt:/jdk.compiler") +
                         java("java.util", "A.get", "jrt:/java.base")),
            "com.sun.tools.javac.comp.Attr.visit");
  EXPECT_EQ(own_function("index.php@/usr/share/wiki/index.php:1|php;parse@/usr/share/wiki/includes/"
                         "P.php:1|php;lib@/usr/share/wiki/vendor/a/b/L.php:1|php"),
            "parse");
  EXPECT_EQ(
      own_function("main|module=/home/me/app;work|module=/home/me/app;dgemm_|module=/usr/lib/libblas.so.3"),
      "work");
}

TEST(OwnCode, IdleThreadsDoNotMakeTheServerOwn) {
  MadeProfile made;
  made.add(java("shop", "Orders.get") + java("org.apache.catalina", "Writer.print"), 10);
  made.add(java("org.apache.catalina", "Bootstrap.main"), 100'000, {.state = ThreadState::waiting})
      .profile()
      .header.wall = true;
  EXPECT_EQ(own_function(made), "shop.Orders.get");
}

TEST(OwnCode, APlugInThatOnlyWaitsIsStillAllThatIsOwn) {
  MadeProfile made;
  const std::string core = "run@/w/wp-includes/a.php:1|php;";
  made.add(core + "visits@/w/wp-content/v.php:1|php;" + core, 500, {.state = ThreadState::waiting})
      .add(core, 500);
  made.add("accept|module=/lib/libc.so.6", 100'000, {.state = ThreadState::waiting}).profile().header.wall =
      true;
  EXPECT_EQ(own_function(made), "visits");
}

TEST(OwnCode, ImportsGetWhatTheirPathsAllow) {
  const Scratch scratch;
  const std::string file =
      scratch.write("folded",
                    "view (/srv/app/views.py:3);get (/srv/env/site-packages/orm/query.py:9);loads "
                    "(/usr/lib/python3.11/json/a.py:1) 5\n");
  EXPECT_EQ(line_with(output_of({"report", file}), "%"), "100.0% app/views.py:3 view → get");
}

TEST(OwnCode, FiltersDoNotChangeTheGuess) {
  MadeProfile made;
  made.add("main@s.c:1|module=/usr/bin/sort", 50).add("mine@/src/m.c:1|module=/src/m", 50);
  EXPECT_EQ(own_function(made, {.focus = {"main"}}), "");
}

TEST(OwnCode, ADirectoryOrAPatternReplacesTheGuess) {
  const std::string stack =
      "show@/srv/src/A.php:1|php;Twig\\render@/srv/vendor/twig/twig/E.php:1|php;lex@/srv/vendor/twig/twigs/"
      "L.php:1|php";
  EXPECT_EQ(own_function(stack, {.own = {"/srv/vendor/twig/twig"}}), "Twig\\render");
  EXPECT_EQ(own_function(stack, {.own = {"^Twig"}}), "Twig\\render");
  EXPECT_EQ(own_function(stack, {.own = {"^show$", "twigs"}}), "lex");

  const Scratch sources;
  sources.write("X.java", "class X {}");
  EXPECT_EQ(own_function("X.run@X.java:1|java;Y.run@Y.java:1|java", {.own = {sources.path()}}), "X.run");
}

TEST(OwnCode, APatternThatMatchesNothingSaysSoWithSomeNames) {
  MadeProfile made;
  const std::string file = made.add("main;checkout", 1, {.thread = made.thread(1, "app", 2, "worker")})
                               .add("main;other", 9)
                               .save();
  for (const Arguments& command : std::vector<Arguments>{{"report", file},
                                                         {"annotate", "main", file},
                                                         {"diff", file, file},
                                                         {"export", "--format=folded", file}}) {
    Arguments arguments = command;
    arguments.insert(arguments.end(), {"--own", "Checkuot"});
    const Result result = run_hotline(arguments);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr("--own 'Checkuot' matches nothing; some names that exist: 'checkout'"));
  }
  EXPECT_THAT(output_of({"report", file, "--focus", "zz"}),
              HasSubstr("'zz' matches nothing; some names that exist: 'other'"));
  EXPECT_THAT(output_of({"report", file, "--thread", "zz"}),
              HasSubstr("some names that exist: 'worker (2)'"));
  EXPECT_THAT(run_hotline({"annotate", "zz", file}).err, HasSubstr("some names that exist: 'other'"));
  EXPECT_EQ(run_hotline({"report", file, "--own", "a("}).status, 2);
}

class Waits : public ::testing::Test {
 protected:
  static WaitKind kind_of(const std::string& stack, WaitKind recorded = WaitKind::unknown) {
    MadeProfile made;
    made.add(stack, 1, {.state = ThreadState::waiting, .wait = recorded}).add("mine@/src/m.c:1", 1);
    made.profile().header.wall = true;
    const Selection selection = select_samples(made.profile(), {});
    return Attribution(selection).of(selection.profile.samples[0]).wait;
  }
  static std::string libc(const std::string& name) { return name + "|module=/lib/libc.so.6;"; }

  const std::string own = java("shop", "A.run");
  const std::string server =
      java("org.apache.tomcat", "A.a") + java("org.apache.tomcat", "A.b") + java("org.apache.tomcat", "A.c");
};

TEST_F(Waits, TheStackSaysWhatAFutexWasFor) {
  const std::string futex = libc("__pthread_cond_timedwait");
  EXPECT_EQ(kind_of(own + java("java.lang", "Thread.sleep") + futex, WaitKind::lock), WaitKind::sleep);
  EXPECT_EQ(kind_of(own + "ObjectMonitor::enter|module=/j/libjvm.so;" + futex), WaitKind::lock);
  EXPECT_EQ(kind_of(own + libc("poll"), WaitKind::socket), WaitKind::socket);
  EXPECT_EQ(kind_of(own + libc("read") + "pipe_read|kernel"), WaitKind::pipe);
  EXPECT_EQ(kind_of(own + libc("poll")), WaitKind::other);
  EXPECT_EQ(kind_of(own + libc("accept") + "[waiting for a CPU]|activity"), WaitKind::cpu);
}

TEST_F(Waits, OnlyThreadsThatWaitForWorkAreIdle) {
  const std::string take = java("java.util.concurrent", "LinkedBlockingQueue.take");
  EXPECT_EQ(kind_of(own + libc("accept4"), WaitKind::socket), WaitKind::idle);
  EXPECT_EQ(kind_of(own + java("java.lang", "Thread.join"), WaitKind::lock), WaitKind::idle);
  EXPECT_EQ(kind_of(own + take, WaitKind::lock), WaitKind::idle);
  EXPECT_EQ(kind_of(server + take, WaitKind::lock), WaitKind::idle);
  EXPECT_EQ(kind_of("Monitor::wait|module=/j/libjvm.so;" + libc("sem_wait"), WaitKind::lock), WaitKind::idle);
  // A request waits for a pool's connection, and a library for its database.
  EXPECT_EQ(kind_of(server + own + take, WaitKind::lock), WaitKind::lock);
  EXPECT_EQ(kind_of(server + libc("recv"), WaitKind::socket), WaitKind::socket);
  EXPECT_EQ(kind_of("[truncated: why];" + libc("poll"), WaitKind::socket), WaitKind::socket);
}

}  // namespace
}  // namespace hotline::testing
