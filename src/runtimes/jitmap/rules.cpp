#include "runtimes/jitmap/jitmap.h"

namespace hotline::jitmap {

// A perf map has only names. V8's end with the script's path: "JS:*parse /app.js:3:1".
RuntimeRules rules() {
  using enum hotline::Provenance;
  return {.code = {{.provenance = platform, .name = R"(.* node:|.*/node_modules/|.* /usr/(?:share|lib)/)"},
                   {.provenance = user, .name = R"(.*[ :]/.*\.\w+(?::\d+)*$)"},
                   {.provenance = platform, .file = "^$|^node:"},
                   {.provenance = package, .file = R"(^(.*/node_modules/(?:@[^/]+/)?[^/]+)/)"},
                   {.provenance = package, .file = kSystemPath}}};
}

}  // namespace hotline::jitmap
