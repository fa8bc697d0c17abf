#include "support/go.h"

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>

#include "base/error.h"
#include "support/arguments.h"
#include "support/paths.h"

namespace hotline::testing {

std::string go_command(const std::string& version) {
  return version == "1.19" ? find_program("go") : runtime_program("go-nocgo-" + version, "go");
}

std::string build_go(const std::string& version, const std::string& source, const std::string& output,
                     const Arguments& flags) {
  // Two tests would otherwise both build the library.
  const UniqueFd turn(
      open(build_path("go-" + version + ".lock").c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0644));
  flock(turn.get(), LOCK_EX);
  const std::filesystem::path path = source_path(source);
  const bool is_module = std::filesystem::is_directory(path);
  const Arguments each_version = version == "1.22"
                                     ? Arguments{"-buildmode=pie", "-trimpath", "-gcflags=all=-dwarf=false"}
                                 : version == "1.26" ? Arguments{"-buildmode=pie"}
                                                     : Arguments{};
  const Result built = run(Arguments{go_command(version), "build", "-buildvcs=false", "-o", output} +
                               each_version + flags + Arguments{is_module ? "." : path.filename()},
                           {.directory = is_module ? path : path.parent_path(),
                            .environment = {{"GOCACHE", build_path("go-cache")},
                                            {"GOPATH", build_path("go-path")},
                                            {"GOFLAGS", ""},
                                            {"GOPROXY", "off"},
                                            {"GOTOOLCHAIN", "local"},
                                            {"GOGC", "400"},
                                            {"CGO_ENABLED", "1"},
                                            {"CC", "gcc"}}});
  if (built.status != 0) fail("Go {} cannot build {}: {}", version, source, built.err);
  return output;
}

}  // namespace hotline::testing
