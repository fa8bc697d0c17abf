#include "web_server.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/files.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

constexpr std::string_view kFpmSettings = R"(
[global]
error_log = {0}/fpm.log
[www]
listen = {0}/php.sock
pm = static
pm.max_children = 2
pm.max_requests = 60
)";

constexpr std::string_view kNginxSettings = R"(
daemon off;
master_process off;
pid {0}/nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path temp;
  fastcgi_temp_path temp;
  proxy_temp_path temp;
  scgi_temp_path temp;
  uwsgi_temp_path temp;
  server {{
    listen 127.0.0.1:{1};
    location / {{
      fastcgi_param QUERY_STRING $query_string;
      fastcgi_param REQUEST_METHOD $request_method;
      fastcgi_param SCRIPT_NAME /index.php;
      fastcgi_param REQUEST_URI $request_uri;
      fastcgi_param SCRIPT_FILENAME {0}/index.php;
      fastcgi_param REDIRECT_STATUS 200;
      fastcgi_pass unix:{0}/php.sock;
    }}
  }}
}}
)";

constexpr std::string_view kApacheSettings = R"(
ServerName localhost
Listen 127.0.0.1:{1}
PidFile {0}/apache.pid
ErrorLog {0}/apache.log
LoadModule mpm_{3}_module /usr/lib/apache2/modules/mod_mpm_{3}.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
LoadModule php_module {2}
User nobody
Group nogroup
DocumentRoot {0}
SetHandler application/x-httpd-php
)";

sockaddr_in loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

int free_port() {
  const UniqueFd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(probe.get(), generic, size) != 0 || getsockname(probe.get(), generic, &size) != 0) {
    fail_errno("cannot find a free port");
  }
  return ntohs(address.sin_port);
}

}  // namespace

WebServer::WebServer() : port_(free_port()) {}

bool WebServer::are_unpacked() {
  return !runtime_path("nginx").empty() && !runtime_path("php8.2-fpm").empty() &&
         !runtime_path("libapache2-mod-php8.2").empty();
}

WebServer WebServer::fastcgi(const PhpScratch& scratch, const Php& php, const Arguments& php_options,
                             bool ordinary_user, const Arguments& launcher) {
  WebServer server;
  const Arguments command =
      php.version == "8.2" ? Arguments{runtime_path("php8.2-fpm") + "/usr/sbin/php-fpm8.2", "--nodaemonize",
                                       "--allow-to-run-as-root", "--fpm-config",
                                       scratch.write("fpm.conf", fmt::format(kFpmSettings, scratch.path()))}
                           : Arguments{php.program() + "-cgi", "-b", scratch.path("php.sock")};
  const RunOptions options{.environment = {{"PHP_FCGI_CHILDREN", "2"}, {"PHP_FCGI_MAX_REQUESTS", "60"}},
                           .ordinary_user = ordinary_user};
  server.processes_.push_back(
      std::make_unique<Child>(launcher + command + Arguments{"-n"} + php_options, options));
  const std::string settings =
      scratch.write("nginx.conf", fmt::format(kNginxSettings, scratch.path(), server.port_));
  server.processes_.push_back(
      std::make_unique<Child>(Arguments{runtime_path("nginx") + "/usr/sbin/nginx", "-e", "stderr", "-p",
                                        scratch.path(), "-c", settings},
                              RunOptions{.ordinary_user = ordinary_user}));
  server.wait_until_ready();
  return server;
}

WebServer WebServer::apache(const PhpScratch& scratch, const Php& php, const Arguments& launcher) {
  WebServer server;
  const bool has_threads = php.version != "8.2";
  const std::string module =
      has_threads ? runtime_path("php-" + php.version) + "/lib/libphp8.4.so"
                  : runtime_path("libapache2-mod-php8.2") + "/usr/lib/apache2/modules/libphp8.2.so";
  const std::string settings = scratch.write(
      "apache.conf",
      fmt::format(kApacheSettings, scratch.path(), server.port_, module, has_threads ? "worker" : "prefork"));
  server.processes_.push_back(std::make_unique<Child>(
      launcher + Arguments{find_program("apache2"), "-d", scratch.path(), "-f", settings, "-DFOREGROUND"},
      RunOptions{.environment = {{"XDG_CACHE_HOME", scratch.path()}}}));
  server.wait_until_ready();
  return server;
}

void WebServer::wait_until_ready() const {
  const bool ready = eventually([&] {
    try {
      return ask("GET", "/index.php/nothing").empty();
    } catch (const Error&) {
      return false;
    }
  });
  if (!ready) fail("the web server does not answer: {}{}", master().err(), processes_.back()->err());
}

std::string WebServer::ask(const std::string& method, const std::string& uri) const {
  const UniqueFd connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = loopback(port_);
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    fail_errno("cannot connect to the web server");
  }
  write_all(connection.get(), fmt::format("{} {} HTTP/1.0\r\n\r\n", method, uri), "the web server");
  const std::string answer = read_to_end(connection.get(), 1 << 20).value_or("");
  if (!answer.starts_with("HTTP/1.1 200")) fail("{} {} gave: {}", method, uri, answer);
  return answer.substr(answer.find("\r\n\r\n") + 4);
}

}  // namespace hotline::testing
