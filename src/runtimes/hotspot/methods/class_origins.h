#pragma once

#include <absl/container/flat_hash_set.h>

#include "runtimes/hotspot/methods/java_objects.h"

namespace hotline::hotspot {

// Where classes were loaded from, as their java.lang.Class objects say.
class ClassOrigins {
 public:
  ClassOrigins(Vm& vm, JavaObjects& objects) : vm_(vm), objects_(objects) {}

  // A jar or folder, or for the JDK's own "jrt:/MODULE", and on JDK 8 "jrt:/". Empty for a class that was
  // made up at run time, and where the collector was in the way.
  std::string of(Address klass, const std::string& package);

 private:
  std::string read_soundly(Address klass);
  std::string read(Address klass);
  std::string code_source_of(Address mirror);

  Vm& vm_;
  JavaObjects& objects_;
  absl::flat_hash_set<std::string> confirmed_;
  absl::flat_hash_map<std::pair<Address, std::string>, std::string> modules_;  // By loader and package.
};

// "/app/lib/a b.jar" for "file:/app/lib/a%20b.jar", and "/app.jar!/BOOT-INF/lib/c.jar" for a jar in a jar.
// `path` has no host, password or query.
std::string origin_of_url(std::string_view protocol, std::string_view path);

}  // namespace hotline::hotspot
