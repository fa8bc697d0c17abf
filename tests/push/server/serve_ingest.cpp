// The tests' server, for the benchmarks. It prints its URL, and serves until standard input ends. Then it
// saves each request's body in the current folder, as NUMBER-STATUS.pb.gz. It fails if a request was
// malformed.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdio>

#include "base/output_file.h"
#include "push/server/ingest_server.h"

int main() {
  const hotline::testing::IngestServer server;
  std::puts(server.url().c_str());
  std::fflush(stdout);
  while (std::getchar() != EOF) continue;
  int number = 0;
  for (const auto& request : server.requests())
    hotline::write_output(fmt::format("{}-{}.pb.gz", ++number, request.status), request.body);
  return testing::UnitTest::GetInstance()->ad_hoc_test_result().Failed() ? 1 : 0;
}
