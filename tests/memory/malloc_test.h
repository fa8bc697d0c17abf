#pragma once

#include <filesystem>

#include "record/ways.h"
#include "support/paths.h"

namespace hotline::testing {

inline constexpr const char* kJemalloc = "/usr/lib/x86_64-linux-gnu/libjemalloc.so.2";

template <typename Base>
class WithMalloc : public Base {
 protected:
  std::string compile(const std::string& name, const Arguments& flags = {},
                      const std::string& compiler = "gcc") const {
    return this->scratch.compile("tests/memory/programs/" + name, name.substr(0, name.find('.')), flags,
                                 compiler);
  }
  RunOptions options() const {
    RunOptions options = this->run_options();
    options.environment = environment;
    options.environment.try_emplace("TMPDIR", this->scratch.path());
    return options;
  }
  Arguments alloc_command(const Arguments& command, const Arguments& more = {}) const {
    return this->record_command(Arguments{"--alloc"} + more + Arguments{"--"} + command);
  }
  Result record_alloc(const Arguments& command, int status = 0, const Arguments& more = {}) const {
    const Result result = run(alloc_command(command, more), options());
    EXPECT_EQ(result.status, status) << result.err;
    return result;
  }
  Stacks bytes(const std::string& measure, const Arguments& more = {}) const {
    return Stacks(this->file(), Arguments{"--event", measure} + more);
  }

  std::map<std::string, std::string> environment;
};

using Malloc = WithMalloc<Recording>;

// In what a workload has printed.
inline double number_after(const std::string& word, const Result& result) {
  return std::stod(result.out.substr(result.out.find(word) + word.size()));
}

inline double megabytes(const Stacks& stacks, const std::string& pattern) {
  return static_cast<double>(stacks.count(pattern)) / 1e6;
}

}  // namespace hotline::testing
