#include "support/scratch.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "support/paths.h"
#include "support/run.h"

namespace hotline::testing {
namespace {

// Tests search output that holds this path, and mkdtemp's names can spell what they look for, such as "V8".
std::string wordless_path() {
  constexpr std::string_view kLetters = "jkqvw";
  std::random_device random;
  std::string path = "/tmp/hotline-test-";
  std::generate_n(std::back_inserter(path), 6, [&] { return kLetters[random() % kLetters.size()]; });
  return path;
}

}  // namespace

Scratch::Scratch() : path_(wordless_path()) {
  while (mkdir(path_.c_str(), 0) != 0) {
    if (errno != EEXIST) fail_errno("cannot make {}", path_);
    path_ = wordless_path();
  }
  if (chmod(path_.c_str(), 0777) != 0) fail_errno("cannot open {} to all users", path_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, std::string_view content) const {
  std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
  std::ofstream(path(name), std::ios::binary) << content;
  return path(name);
}

std::string Scratch::copy(const std::string& from) const {
  std::string to = path(std::string(base_name(from)));
  std::filesystem::copy(
      from, to, std::filesystem::copy_options::recursive | std::filesystem::copy_options::overwrite_existing);
  return to;
}

std::string Scratch::compile(const std::string& source, const std::string& output,
                             const std::vector<std::string>& flags, const std::string& compiler) const {
  std::vector<std::string> command{
      compiler, "-O2", "-g", "-fomit-frame-pointer", "-pthread", source_path(source), "-o", path(output)};
  command.insert(command.end(), flags.begin(), flags.end());
  const Result result = run(command, {.directory = path_});
  if (result.status != 0) fail("cannot compile {}: {}", source, result.err);
  return path(output);
}

void Scratch::compile_java(const std::string& source) const {
  const Result result =
      run({"javac", "-J-XX:TieredStopAtLevel=1", "-g", "--release", "8", "-d", path_, source});
  if (result.status != 0) fail("javac failed: {}", result.err);
}

std::string Scratch::shell(const std::string& script) const {
  const Result result = run({"sh", "-ec", script}, {.directory = path_});
  if (result.status != 0) fail("'{}' failed: {}", script, result.err);
  return result.out;
}

std::vector<std::string> Scratch::recordings() const {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(path_)) {
    if (entry.path().extension() == ".hotline") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

std::string Scratch::read(const std::string& name) const {
  const auto content = read_file(path(name), size_t{1} << 30);
  if (!content) fail_errno("cannot read {}", path(name));
  return *content;
}

}  // namespace hotline::testing
