#include "runtimes/php/php.h"

namespace hotline::php {

RuntimeRules rules() {
  using enum Provenance;
  using enum Role;
  return {
      .code = {{.provenance = platform, .file = R"(^/etc/|/vendor/(?:composer/\w+\.php|autoload\.php|bin/))"},
               {.provenance = package, .file = R"(^(.*/vendor/[^/]+/[^/]+)/)"},
               {.provenance = package, .file = R"(^phar://(.*?\.phar)/)"},
               {.provenance = package, .file = R"(^(.*)/wp-(?:includes|admin)/)"},
               {.provenance = user, .file = R"(/wp-content/|/usr/share/nginx/)"},
               {.provenance = package,
                .file = R"(^(.*/usr/(?:local/)?(?:share/php|lib/php|share|lib|bin)/[^/]+))"},
               // Symfony's container and the like, which the framework writes.
               {.provenance = platform, .file = R"(/var/cache/\w+/(?:Container|url_)|/bootstrap/cache/)"}},
      .framework_root = R"(^(.*)/wp-includes/)",
      .vm_binaries = R"(/(?:lib)?php(?:-fpm|-cgi)?[\d.]*(?:\.so)?$|/php/(?:\d+|extensions|modules)/.*\.so$)",
      .functions = {{idle, R"(fcgi_accept_request|fpm_event_loop|(?:stream_)?socket_accept$)"},
                    {lock, R"(flock$|sem_acquire$)"},
                    {socket, R"(mysqli(?:_|::)|curl_(?:multi_)?(?:exec|select)$|pg_|Redis::|Memcached::)"}}};
}

}  // namespace hotline::php
