#pragma once

#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "base/unique_fd.h"

namespace hotline::testing {

struct IngestRequest {
  std::string path;
  std::map<std::string, std::string> query;    // Decoded.
  std::map<std::string, std::string> headers;  // Names in lower case.
  std::string body;
  int status = 0;  // What it was answered.
};

// Stands in for Pyroscope on loopback. A request that its API reference does not allow fails the test,
// and one past its default limits is refused as it refuses them.
class IngestServer {
 public:
  static constexpr int kNoAnswer = 0;
  static constexpr int kOverTheRate = -422;  // As when other clients have used it up.

  // Requests get these statuses in turn, and the last from then on. A refusal echoes the request's
  // credentials.
  explicit IngestServer(std::vector<int> statuses = {200});
  ~IngestServer();

  std::string url() const { return "http://" + address_; }
  std::vector<IngestRequest> requests() const;
  void answer_from_now_on(int status);

 private:
  void serve();
  std::string broken_limit(const IngestRequest& request);

  UniqueFd listener_;
  std::string address_;
  mutable std::mutex mutex_;
  std::vector<int> statuses_;
  std::vector<IngestRequest> requests_;
  std::vector<UniqueFd> unanswered_;
  double allowed_bytes_ = 0;
  Nanoseconds last_request_ = 0;
  std::thread thread_;
};

}  // namespace hotline::testing
