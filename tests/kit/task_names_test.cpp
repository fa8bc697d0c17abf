#include "runtimes/kit/task_names.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

namespace hotline::kit {
namespace {

TEST(TaskOfUri, HasOnlyThePath) {
  EXPECT_EQ(task_of_uri("/a/b?token=1"), "/a/b");
  EXPECT_EQ(task_of_uri("/go/http://example.org/x"), "/go/http://example.org/x");
  EXPECT_EQ(task_of_uri("http://user:password@example.org/a#b"), "/a");
  EXPECT_EQ(task_of_uri("http://user:password@example.org?a/b"), "/");
}

RC_GTEST_PROP(TaskOfUri, HasNothingOfAQuery, (const std::string& path, const std::string& query)) {
  RC_ASSERT(task_of_uri(path + "?" + query) == task_of_uri(path));
}

RC_GTEST_PROP(TaskOfUri, IsItsOwnTask, (const std::string& path)) {
  const std::string task = task_of_uri("/" + path);
  RC_ASSERT(task_of_uri(task) == task);
}

TEST(TaskOfUri, KeepsRoutes) {
  for (const char* route :
       {"/", "*", "/wiki/Main_Page", "/wiki/Special:RecentChanges", "/api/v2/users/",
        "/wp-admin/admin-ajax.php", "/xmlrpc.php", "/.well-known/openid-configuration", "/oauth2/callback",
        "/healthcheck", "/graphql", "/i18n/en_GB.json", "/2fa", "/rpc/getUserById", "/export/toCSV",
        "/getXMLReport", "/ec2/sha256", "/feed", "/_profiler"}) {
    EXPECT_EQ(task_of_uri(route), route);
  }
}

TEST(TaskOfUri, ReplacesIdsAndSecrets) {
  for (const std::string id :
       {"7", "1234567", "42.json", "550e8400-e29b-41d4-a716-446655440000", "9f86d081", "deadbeefcafe",
        "01ARZ3NDEKTSV4RRFFQ69G5FAV", "dQw4w9WgXcQ", "ann@example.org", "ann%40example.org",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln", "cart;jsessionid=abc", "key=value", "+4915112345678",
        "bot123456:ABC-DEF", "sk_live_xKqWzRtPmNbV", "2027-01-02", "192.168.0.1", "\xc3\xa9\xff"}) {
    EXPECT_EQ(task_of_uri(fmt::format("/reset/{}/confirm", id)), "/reset/:id/confirm") << id;
  }
}

TEST(TaskOfUri, RandomTokensDoNotPass) {
  const std::string digits = "0123456789";
  const std::string lower = "abcdefghijklmnopqrstuvwxyz";
  const std::string upper = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const std::string base62 = digits + lower + upper;
  std::mt19937 random(1);
  // As long as 128 bits take.
  for (const auto& [alphabet, size] : {std::pair(digits + "abcdef", 32),
                                       {digits + lower, 25},
                                       {lower, 28},
                                       {upper + "234567", 26},
                                       {base62, 22},
                                       {base62 + "-_", 22}}) {
    int passed = 0;
    for (int i = 0; i < 10'000; ++i) {
      std::string uri = "/";
      for (int at = 0; at < size; ++at) uri += alphabet[random() % alphabet.size()];
      passed += task_of_uri(uri) != "/:id";
    }
    EXPECT_LE(passed, 5) << alphabet;
  }
}

TEST(TaskOfName, KeepsWordsAndSmallNumbers) {
  for (const char* name :
       {"code_server", "rabbit_mgmt_db", "worker_12", "listener_8080", "Pool.Worker-3",
        "Elixir.MyAppWeb.PubSub", "Elixir.MyApp.HTTPClient", "httpc_manager", "inet_db", "pg", "shard17"}) {
    EXPECT_EQ(task_of_name(name), name);
  }
}

TEST(TaskOfName, EndsAtAnIdOrASecret) {
  EXPECT_EQ(task_of_name("session_9f86d081_sup"), "session_:id");
  EXPECT_EQ(task_of_name("user_ann@example.org"), "user_:id");
  EXPECT_EQ(task_of_name("order_12345678"), "order_:id");
  EXPECT_EQ(task_of_name("550e8400-e29b-41d4-a716-446655440000"), ":id");
}

}  // namespace
}  // namespace hotline::kit
