#pragma once

#include <sys/types.h>

#include <optional>

namespace hotline {

struct User {
  uid_t uid;
  gid_t gid;
};

// Who ran sudo, if we are root because of it.
std::optional<User> sudo_user();

}  // namespace hotline
