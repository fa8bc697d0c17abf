#include "push/pyroscope.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace hotline {
namespace {

constexpr size_t kQuotedReplySize = 200;

// Secrets that are mounted as files often end in a line feed.
std::string variable(const char* name) {
  const char* value = std::getenv(name);
  std::string text = value != nullptr ? value : "";
  text.erase(text.find_last_not_of("\r\n") + 1);
  if (std::ranges::any_of(text, absl::ascii_iscntrl)) fail_usage("{} holds a control character", name);
  return text;
}

bool fits_label_name(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; }

// The syntax "service{name=value,...}" has no quoting.
std::string series_name(const PushOptions& options) {
  std::map<std::string, std::string> labels;
  for (const std::string& label : options.labels) {
    const size_t equals = label.find('=');
    const std::string name = label.substr(0, equals);
    const std::string value = equals == std::string::npos ? "" : label.substr(equals + 1);
    if (name.empty() || value.empty()) fail_usage("--label takes NAME=VALUE, such as env=production");
    if (!std::ranges::all_of(name, fits_label_name) || absl::ascii_isdigit(name[0]) ||
        name.starts_with("__")) {
      fail_usage(
          "'{}' cannot name a label; use letters, digits, _ and ., and start with neither a digit nor __",
          name);
    }
    if (value.find_first_of(",{}") != std::string::npos || printable(value) != value) {
      fail_usage(
          "the value of the label {} holds a comma, a brace or a control character; Pyroscope takes none",
          name);
    }
    if (!labels.emplace(name, value).second) fail_usage("the label {} is given twice", name);
  }
  std::string service =
      labels.contains("service_name") ? labels["service_name"] : variable("PYROSCOPE_APPLICATION_NAME");
  if (service.empty()) service = options.program.empty() ? "hotline" : options.program;
  std::ranges::replace_if(
      service, [](char c) { return !fits_label_name(c) && c != '-' && c != '/'; }, '_');
  return fmt::format("{}{{{}}}", service, absl::StrJoin(labels, ",", absl::PairFormatter("=")));
}

Url ingest_url(const std::string& text) {
  std::optional<Url> url = parse_url(text);
  if (!url)
    fail_usage("--push takes a URL that starts with http:// or https://, such as http://localhost:4040");
  url->path.erase(url->path.find_last_not_of('/') + 1);
  if (!url->path.ends_with("/ingest")) url->path += "/ingest";
  return *url;
}

}  // namespace

// /ingest gives 422 for whatever went wrong behind it, and only its text holds the inner code
// (pkg/ingester/pyroscope/ingest_handler.go).
bool may_pass_later(const HttpReply& refusal) {
  const auto says = [&](const char* code) { return refusal.text.find(code) != std::string::npos; };
  if (refusal.status == 422)
    return says("resource_exhausted") || says("unavailable") || says("deadline_exceeded");
  return refusal.status == 0 || refusal.status == 408 || refusal.status == 429 || refusal.status >= 500;
}

PyroscopeEndpoint::PyroscopeEndpoint(const PushOptions& options)
    : url_(ingest_url(options.url)),
      series_name_(series_name(options)),
      headers_{"Content-Type: application/octet-stream", "User-Agent: hotline", "Expect:"} {
  if (const std::string tenant = variable("PYROSCOPE_TENANT_ID"); !tenant.empty()) {
    headers_.push_back("X-Scope-OrgID: " + tenant);
  }
  add_authorization();
}

void PyroscopeEndpoint::add_authorization() {
  const std::string token = variable("PYROSCOPE_AUTH_TOKEN");
  const std::string user = !url_.user.empty() ? url_.user : variable("PYROSCOPE_BASIC_AUTH_USER");
  const std::string password =
      !url_.password.empty() ? url_.password : variable("PYROSCOPE_BASIC_AUTH_PASSWORD");
  const std::string basic = user.empty() && password.empty() ? "" : absl::Base64Escape(user + ":" + password);
  secrets_ = {token, basic, password, url_.query};
  if (token.empty() && basic.empty()) return;
  if (!token.empty() && !basic.empty())
    fail_usage("set either PYROSCOPE_AUTH_TOKEN or a user and password, not both");
  if (!url_.is_secure && !url_.is_loopback() && variable("HOTLINE_PUSH_PLAIN_HTTP") != "1") {
    fail_usage("will not send credentials unencrypted to {}; use https, or set HOTLINE_PUSH_PLAIN_HTTP=1",
               url_.host);
  }
  headers_.push_back(token.empty() ? "Authorization: Basic " + basic : "Authorization: Bearer " + token);
}

std::string PyroscopeEndpoint::request_url(Nanoseconds start, Nanoseconds duration) const {
  const uint64_t from = start / kSecond;
  return fmt::format("{}{}?{}{}name={}&from={}&until={}&format=pprof&spyName=hotline", url_.origin, url_.path,
                     url_.query, url_.query.empty() ? "" : "&", url_encoded(series_name_), from,
                     std::max(from + 1, (start + duration) / kSecond));
}

std::string PyroscopeEndpoint::explain(const HttpReply& reply) const {
  if (reply.status == 0) return reply.text;
  const std::string status = fmt::format("HTTP status {}", reply.status);
  if (reply.status == 401 || reply.status == 403) {
    return status +
           "; check PYROSCOPE_BASIC_AUTH_USER and _PASSWORD, or PYROSCOPE_AUTH_TOKEN, and "
           "PYROSCOPE_TENANT_ID";
  }
  if (reply.status < 400 || reply.status == 404) return status + "; give --push the server's own base URL";
  std::vector<std::pair<std::string, std::string>> hidden;
  hidden.reserve(secrets_.size());
  for (const std::string& secret : secrets_) hidden.emplace_back(secret, "[secret]");
  std::string text = absl::StrReplaceAll(reply.text, hidden);
  absl::StripAsciiWhitespace(&text);
  // The cause comes after a list of the series' labels.
  if (text.size() > kQuotedReplySize) text.replace(0, text.size() - kQuotedReplySize, "...");
  return text.empty() ? status : fmt::format("{} ({})", status, text);
}

}  // namespace hotline
