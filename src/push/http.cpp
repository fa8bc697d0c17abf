#include "push/http.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <dlfcn.h>

#include "base/error.h"

namespace hotline {
namespace {

constexpr size_t kKeptReplySize = 64 << 10;

// Linking libcurl and the two dozen libraries under it would more than double every command's start-up time.
void* curl_function(const char* name) {
  static void* const library = [] {
    void* gnutls_build = dlopen("libcurl-gnutls.so.4", RTLD_LAZY);
    return gnutls_build != nullptr ? gnutls_build : dlopen("libcurl.so.4", RTLD_LAZY);
  }();
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) fail("--push needs libcurl; install it (on Debian, libcurl3-gnutls)");
  return function;
}

#define HOTLINE_CURL(name) reinterpret_cast<decltype(&curl_##name)>(curl_function("curl_" #name))

std::string take_text(char* text) {
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, HOTLINE_CURL(free));
  return text != nullptr ? text : "";
}

size_t keep_start_of_reply(char* bytes, size_t /*one*/, size_t size, void* reply) {
  std::string& text = static_cast<HttpReply*>(reply)->text;
  text.append(bytes, std::min(size, kKeptReplySize - text.size()));
  return size;
}

int ask_whether_to_give_up(void* give_up, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return (*static_cast<std::function<bool()>*>(give_up))() ? 1 : 0;
}

}  // namespace

bool Url::is_loopback() const {
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

std::optional<Url> parse_url(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(HOTLINE_CURL(url)(),
                                                                HOTLINE_CURL(url_cleanup));
  if (HOTLINE_CURL(url_set)(url.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return std::nullopt;
  const auto part = [&](CURLUPart which, unsigned flags = 0) {
    char* value = nullptr;
    HOTLINE_CURL(url_get)(url.get(), which, &value, flags);
    return take_text(value);
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  const std::string port = part(CURLUPART_PORT);
  if (scheme != "http" && scheme != "https") return std::nullopt;
  return Url{
      .is_secure = scheme == "https",
      .user = part(CURLUPART_USER, CURLU_URLDECODE),
      .password = part(CURLUPART_PASSWORD, CURLU_URLDECODE),
      .host = part(CURLUPART_HOST),
      .origin = fmt::format("{}://{}{}{}", scheme, part(CURLUPART_HOST), port.empty() ? "" : ":", port),
      .path = part(CURLUPART_PATH),
      .query = part(CURLUPART_QUERY)};
}

std::string url_encoded(std::string_view text) {
  return take_text(HOTLINE_CURL(easy_escape)(nullptr, text.data(), static_cast<int>(text.size())));
}

struct HttpClient::State {
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{nullptr, HOTLINE_CURL(slist_free_all)};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle{HOTLINE_CURL(easy_init)(),
                                                             HOTLINE_CURL(easy_cleanup)};

  template <typename Value>
  void set(CURLoption option, Value value) {
    HOTLINE_CURL(easy_setopt)(handle.get(), option, value);
  }
};

HttpClient::HttpClient(const Url& server, const std::vector<std::string>& headers, Nanoseconds timeout)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  if (!state.handle) fail("libcurl cannot be set up");
  for (const std::string& header : headers) {
    state.headers.reset(HOTLINE_CURL(slist_append)(state.headers.release(), header.c_str()));
  }
  state.set(CURLOPT_HTTPHEADER, state.headers.get());
  state.set(CURLOPT_TIMEOUT_MS, static_cast<long>(timeout / kMillisecond));
  state.set(CURLOPT_NOSIGNAL, 1L);
  state.set(CURLOPT_QUICK_EXIT, 1L);  // Or giving up would wait for a name server that does not answer.
  state.set(CURLOPT_WRITEFUNCTION, keep_start_of_reply);
  state.set(CURLOPT_XFERINFOFUNCTION, ask_whether_to_give_up);
  state.set(CURLOPT_NOPROGRESS, 0L);
  if (server.is_loopback()) state.set(CURLOPT_NOPROXY, "*");
}

HttpClient::~HttpClient() = default;

HttpReply HttpClient::post(const std::string& url, std::string_view body, std::function<bool()> give_up) {
  State& state = *state_;
  HttpReply reply;
  state.set(CURLOPT_URL, url.c_str());
  state.set(CURLOPT_POSTFIELDS, body.data());
  state.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  state.set(CURLOPT_WRITEDATA, &reply);
  state.set(CURLOPT_XFERINFODATA, &give_up);
  const CURLcode result = HOTLINE_CURL(easy_perform)(state.handle.get());
  if (result == CURLE_ABORTED_BY_CALLBACK) return {.text = "no answer came before the recording ended"};
  if (result != CURLE_OK) return {.text = HOTLINE_CURL(easy_strerror)(result)};
  HOTLINE_CURL(easy_getinfo)(state.handle.get(), CURLINFO_RESPONSE_CODE, &reply.status);
  return reply;
}

}  // namespace hotline
