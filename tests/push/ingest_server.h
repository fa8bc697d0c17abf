#pragma once

#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/unique_fd.h"

namespace hotline::testing {

struct IngestRequest {
  std::string path;
  std::map<std::string, std::string> query;    // Decoded.
  std::map<std::string, std::string> headers;  // Names in lower case.
  std::string body;
};

// Stands in for Pyroscope on loopback. A request that its API reference does not allow fails the test.
class IngestServer {
 public:
  static constexpr int kNoAnswer = 0;

  // Requests get these statuses in turn, and the last from then on. A refusal echoes the request's headers.
  explicit IngestServer(std::vector<int> statuses = {200});
  ~IngestServer();

  std::string url() const { return "http://" + address_; }
  const std::string& address() const { return address_; }
  std::vector<IngestRequest> requests() const;
  void answer_from_now_on(int status);

 private:
  void serve();

  UniqueFd listener_;
  std::string address_;
  mutable std::mutex mutex_;
  std::vector<int> statuses_;
  std::vector<IngestRequest> requests_;
  std::vector<UniqueFd> unanswered_;
  std::thread thread_;
};

}  // namespace hotline::testing
