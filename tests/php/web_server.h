#pragma once

#include <memory>

#include "php_support.h"

namespace hotline::testing {

// Serves index.php of a PhpScratch for every path, on a loopback port.
class WebServer {
 public:
  // nginx before FPM for Debian's PHP, and before php-cgi for the others, which have no FPM.
  static WebServer fastcgi(const PhpScratch& scratch, const Php& php, const Arguments& php_options,
                           bool ordinary_user = false, const Arguments& launcher = {});
  // With a process for each request for Debian's PHP, and with threads for a thread-safe one.
  static WebServer apache(const PhpScratch& scratch, const Php& php, const Arguments& launcher = {});
  static bool are_unpacked();

  // The process that starts PHP's workers.
  Child& master() const { return *processes_.front(); }
  // The body of the answer; throws unless the status is 200.
  std::string ask(const std::string& method, const std::string& uri) const;

 private:
  WebServer();
  void wait_until_ready() const;

  int port_;
  std::vector<std::unique_ptr<Child>> processes_;
};

}  // namespace hotline::testing
