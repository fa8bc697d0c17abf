#include "push/server/ingest_server.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <re2/re2.h>
#include <sys/socket.h>

#include <optional>
#include <protozero/pbf_reader.hpp>

#include "base/error.h"
#include "formats/common/gzip.h"

namespace hotline::testing {
namespace {

using ::testing::AnyOf;
using TextPair = std::pair<std::string, std::string>;

std::string percent_decoded(std::string text) {
  for (size_t at = 0; (at = text.find('%', at)) != std::string::npos; ++at) {
    text.replace(at, 3, absl::HexStringToBytes(text.substr(at + 1, 2)));
  }
  return text;
}

std::optional<IngestRequest> receive(int connection) {
  std::string bytes;
  const auto read_more = [&] {
    char block[4096];
    const ssize_t count = read(connection, block, sizeof block);
    bytes.append(block, std::max<ssize_t>(count, 0));
    return count > 0;
  };
  while (bytes.find("\r\n\r\n") == std::string::npos) {
    if (!read_more()) return std::nullopt;
  }
  const size_t head_size = bytes.find("\r\n\r\n");
  const std::vector<std::string> lines = absl::StrSplit(bytes.substr(0, head_size), "\r\n");
  IngestRequest request;
  std::string query;
  EXPECT_TRUE(RE2::FullMatch(lines[0], R"(POST (\S*)\?(\S*) HTTP/1\.1)", &request.path, &query)) << lines[0];
  for (const auto parameter : absl::StrSplit(query, '&')) {
    const TextPair pair = absl::StrSplit(parameter, '=');
    request.query[pair.first] = percent_decoded(pair.second);
  }
  for (size_t i = 1; i < lines.size(); ++i) {
    const TextPair pair = absl::StrSplit(lines[i], absl::MaxSplits(": ", 1));
    request.headers[absl::AsciiStrToLower(pair.first)] = pair.second;
  }
  while (bytes.size() < head_size + 4 + std::stoul(request.headers.at("content-length"))) {
    if (!read_more()) return std::nullopt;
  }
  request.body = bytes.substr(head_size + 4);
  return request;
}

// https://grafana.com/docs/pyroscope/latest/reference-server-api/#ingestion
void check_against_reference(IngestRequest request) {
  EXPECT_THAT(request.path, ::testing::EndsWith("/ingest"));
  for (const auto& [name, value] : request.query) {
    EXPECT_THAT(
        name, AnyOf("name", "from", "until", "format", "sampleRate", "spyName", "units", "aggregationType"));
  }
  EXPECT_TRUE(RE2::FullMatch(request.query["name"], R"([\w./-]+\{([\w.]+=[^,{}]+(,[\w.]+=[^,{}]+)*)?\})"))
      << request.query["name"];
  EXPECT_TRUE(RE2::FullMatch(request.query["from"] + " " + request.query["until"], R"(\d{10} \d{10})"));
  EXPECT_LT(request.query["from"], request.query["until"]);
  EXPECT_EQ(request.query["format"], "pprof");
  EXPECT_THAT(request.headers["content-type"], ::testing::Not(::testing::HasSubstr("form")));
  EXPECT_THAT(request.body, ::testing::StartsWith("\x1f\x8b"));
}

}  // namespace

IngestServer::IngestServer(std::vector<int> statuses)
    : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)), statuses_(std::move(statuses)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), 16) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0) {
    fail_errno("cannot listen on loopback");
  }
  address_ = fmt::format("127.0.0.1:{}", ntohs(address.sin_port));
  thread_ = std::thread(&IngestServer::serve, this);
}

IngestServer::~IngestServer() {
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

std::vector<IngestRequest> IngestServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void IngestServer::answer_from_now_on(int status) {
  const std::lock_guard lock(mutex_);
  statuses_ = {status};
  unanswered_.clear();
}

// The defaults of pkg/validation/limits.go.
std::string IngestServer::broken_limit(const IngestRequest& request) {
  constexpr uint32_t kSample = 2;
  constexpr uint32_t kTimeNanos = 9;
  const std::string plain = gunzip(as_bytes(request.body)).bytes;
  size_t samples = 0;
  Nanoseconds start = 0;
  for (protozero::pbf_reader fields(plain); fields.next();) {
    samples += fields.tag() == kSample ? 1 : 0;
    if (fields.tag() == kTimeNanos) {
      start = fields.get_uint64();
    } else {
      fields.skip();
    }
  }
  const Nanoseconds now = clock_now();
  const double seconds = 1e-9 * static_cast<double>(now - std::exchange(last_request_, now));
  allowed_bytes_ = std::min<double>(allowed_bytes_ + seconds * (4 << 20), 2 << 20);
  if (static_cast<double>(plain.size()) > allowed_bytes_)
    return "resource_exhausted: over the rate or the burst";
  allowed_bytes_ -= static_cast<double>(plain.size());
  if (plain.size() > 4 << 20) return "invalid_argument: too large";
  if (samples > 16'000) return "invalid_argument: too many samples";
  return start + 3600 * kSecond < clock_now(CLOCK_REALTIME) ? "invalid_argument: too old" : "";
}

void IngestServer::serve() {
  while (UniqueFd connection{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    std::optional<IngestRequest> request = receive(connection.get());
    if (!request) continue;
    check_against_reference(*request);
    const std::lock_guard lock(mutex_);
    const std::string limit = broken_limit(*request);
    const int status = request->status =
        limit.empty() ? statuses_[std::min(requests_.size(), statuses_.size() - 1)] : 422;
    requests_.push_back(*request);
    if (status == kNoAnswer) {
      unanswered_.push_back(std::move(connection));
      continue;
    }
    std::string body =
        status == 200 ? "" : std::string(500, '.') + " " + request->headers["authorization"] + " " + limit;
    if (status == kOverTheRate) body += "resource_exhausted";
    const std::string reply = fmt::format(
        "HTTP/1.1 {} X\r\nLocation: {}/elsewhere\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}",
        std::abs(status), url(), body.size(), body);
    send(connection.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
  }
}

}  // namespace hotline::testing
