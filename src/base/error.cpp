#include "base/error.h"

#include <system_error>

namespace hotline {

SystemError::SystemError(int code, const std::string& what_failed)
    : Error(what_failed + ": " + std::generic_category().message(code)), code_(code) {}

}  // namespace hotline
