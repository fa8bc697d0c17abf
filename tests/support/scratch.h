#pragma once

#include <string>
#include <vector>

namespace hotline::testing {

// A temporary folder that any user may use, removed afterwards.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& path() const { return path_; }
  std::string path(const std::string& name) const { return path_ + "/" + name; }

  // Each returns the new file's path.
  std::string write(const std::string& name, std::string_view content) const;
  std::string copy(const std::string& from) const;
  // Compiles a file of the source tree, optimised, with debug information and without frame pointers.
  std::string compile(const std::string& source, const std::string& output,
                      const std::vector<std::string>& flags = {}, const std::string& compiler = "gcc") const;
  // For Java 8.
  void compile_java(const std::string& source) const;
  // Runs a script here and gives its output; throws if it fails.
  std::string shell(const std::string& script) const;

  // The paths of the recordings here, by name.
  std::vector<std::string> recordings() const;
  std::string read(const std::string& name) const;

 private:
  std::string path_;
};

}  // namespace hotline::testing
