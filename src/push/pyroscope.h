#pragma once

#include "push/http.h"

// Pyroscope's POST /ingest: https://grafana.com/docs/pyroscope/latest/reference-server-api/

namespace hotline {

struct PushOptions {
  std::string url;
  std::vector<std::string> labels;  // Each is "NAME=VALUE".
  std::string program;              // The service's name, unless a label or the environment gives one.
};

// Whether the same request is worth sending again.
bool may_pass_later(const HttpReply& refusal);

// Where and as whom to send. Authentication and the tenant come from the environment.
class PyroscopeEndpoint {
 public:
  // Throws a UsageError for whatever the server would refuse or misread.
  explicit PyroscopeEndpoint(const PushOptions& options);

  const Url& server() const { return url_; }
  const std::vector<std::string>& headers() const { return headers_; }
  // Times are since the Unix epoch.
  std::string request_url(Nanoseconds start, Nanoseconds duration) const;
  // The cause and the remedy, without any secret that the server may have echoed.
  std::string explain(const HttpReply& reply) const;

 private:
  void add_authorization();

  Url url_;
  std::string series_name_;
  std::vector<std::string> headers_;
  std::vector<std::string> secrets_;
};

}  // namespace hotline
