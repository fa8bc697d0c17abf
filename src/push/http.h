#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"

namespace hotline {

// An http or https URL, taken apart.
struct Url {
  bool is_secure = false;
  std::string user;  // These two are decoded.
  std::string password;
  std::string host;
  std::string origin;  // "https://host:4040"
  std::string path;
  std::string query;

  bool is_loopback() const;
};

std::optional<Url> parse_url(const std::string& text);
std::string url_encoded(std::string_view text);

struct HttpReply {
  long status = 0;   // 0 if none came.
  std::string text;  // The start of its body, or else the reason.
};

// One connection, kept open between requests. It follows no redirect, which could take secrets elsewhere.
class HttpClient {
 public:
  HttpClient(const Url& server, const std::vector<std::string>& headers, Nanoseconds timeout);
  ~HttpClient();

  // `give_up` is asked at least once a second.
  HttpReply post(const std::string& url, std::string_view body, std::function<bool()> give_up);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hotline
