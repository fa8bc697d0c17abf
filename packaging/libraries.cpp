// The libraries that the ordinary build loads when it needs them are inside the packed file. The linker sends
// dlopen and dlsym here, so the same objects find them, and nothing is ever loaded from the system.

#include <curl/curl.h>
#include <elfutils/debuginfod.h>
#include <unicode/utypes.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <string_view>

namespace {

// Each distribution has its own place. Without any, curl says that it has no certificates.
const char* certificates() {
  if (const char* chosen = std::getenv("SSL_CERT_FILE"); chosen != nullptr && *chosen != 0) return chosen;
  for (const char* path :
       {"/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return "/etc/ssl/certs/ca-certificates.crt";
}

}  // namespace

extern "C" {

// ICU's tables of 31 MB. Unicode's own encodings and a character's width need none of them.
alignas(16) extern const char U_ICUDATA_ENTRY_POINT[64] = {};

CURL* __real_curl_easy_init();

CURL* __wrap_curl_easy_init() {
  CURL* handle = __real_curl_easy_init();
  for (const CURLoption option : {CURLOPT_CAINFO, CURLOPT_PROXY_CAINFO})
    curl_easy_setopt(handle, option, certificates());
  return handle;
}

void* __wrap_dlopen(const char* path, int /*flags*/) {
  static char inside;
  const std::string_view name = path != nullptr ? path : "";
  return name.starts_with("libcurl") || name == DEBUGINFOD_SONAME ? &inside : nullptr;
}

// What push/http.cpp and binary/downloads.cpp ask for.
void* __wrap_dlsym(void* /*library*/, const char* name) {
#define HOTLINE_FUNCTION(name) \
  { #name, reinterpret_cast < void*>(&(name)) }
  static const std::map<std::string_view, void*> functions{HOTLINE_FUNCTION(curl_easy_cleanup),
                                                           HOTLINE_FUNCTION(curl_easy_escape),
                                                           HOTLINE_FUNCTION(curl_easy_getinfo),
                                                           HOTLINE_FUNCTION(curl_easy_init),
                                                           HOTLINE_FUNCTION(curl_easy_perform),
                                                           HOTLINE_FUNCTION(curl_easy_setopt),
                                                           HOTLINE_FUNCTION(curl_easy_strerror),
                                                           HOTLINE_FUNCTION(curl_free),
                                                           HOTLINE_FUNCTION(curl_slist_append),
                                                           HOTLINE_FUNCTION(curl_slist_free_all),
                                                           HOTLINE_FUNCTION(curl_url),
                                                           HOTLINE_FUNCTION(curl_url_cleanup),
                                                           HOTLINE_FUNCTION(curl_url_get),
                                                           HOTLINE_FUNCTION(curl_url_set),
                                                           HOTLINE_FUNCTION(debuginfod_begin),
                                                           HOTLINE_FUNCTION(debuginfod_end),
                                                           HOTLINE_FUNCTION(debuginfod_find_debuginfo),
                                                           HOTLINE_FUNCTION(debuginfod_get_url),
                                                           HOTLINE_FUNCTION(debuginfod_set_progressfn)};
  const auto found = functions.find(name);
  return found != functions.end() ? found->second : nullptr;
}

}  // extern "C"
