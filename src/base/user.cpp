#include "base/user.h"

#include <absl/strings/numbers.h>
#include <unistd.h>

#include <cstdlib>

namespace hotline {

std::optional<User> sudo_user() {
  const char* uid = std::getenv("SUDO_UID");
  const char* gid = std::getenv("SUDO_GID");
  User user{};
  if (geteuid() != 0 || uid == nullptr || gid == nullptr || !absl::SimpleAtoi(uid, &user.uid) ||
      !absl::SimpleAtoi(gid, &user.gid) || user.uid == 0) {
    return std::nullopt;
  }
  return user;
}

}  // namespace hotline
