#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>

namespace hotline {

// A failure that the user can act on. Its message says what failed, why, and what to do next.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The command line is at fault: exit status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

class SystemError : public Error {
 public:
  SystemError(int code, const std::string& what_failed);
  int code() const { return code_; }

 private:
  int code_;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void fail_usage(fmt::format_string<Args...> format, Args&&... args) {
  throw UsageError(fmt::format(format, std::forward<Args>(args)...));
}

// Appends the text of errno.
template <typename... Args>
[[noreturn]] void fail_errno(fmt::format_string<Args...> format, Args&&... args) {
  const int code = errno;
  throw SystemError(code, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace hotline
