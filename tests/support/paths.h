#pragma once

#include <string>

namespace hotline::testing {

inline constexpr const char* kDebianJdk = "/usr/lib/jvm/java-17-openjdk-amd64";

std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);
// Where `./dev runtimes` puts a version such as "openjdk-21"; empty if it is not there.
std::string runtime_path(const std::string& version);
// A program of such a version, or from PATH for "debian"; empty if it is absent.
std::string runtime_program(const std::string& version, const std::string& program);
// Empty if there is no such program on PATH or in /usr/sbin.
std::string find_program(const std::string& name);

// The number of the line, in a file of the source tree, that holds `marker`.
int line_of(const std::string& source, const std::string& marker);

}  // namespace hotline::testing
