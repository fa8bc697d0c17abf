#pragma once

#include <string>

namespace hotline::testing {

std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);
// Where `./dev runtimes` puts a version such as "openjdk-21"; empty if it is not there.
std::string runtime_path(const std::string& version);
// Empty if there is no such program on PATH or in /usr/sbin.
std::string find_program(const std::string& name);

}  // namespace hotline::testing
