#include "view/browser.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "base/user.h"

namespace hotline {

bool open_in_browser(const std::string& path) {
  if (sudo_user()) return false;
  const char* chosen = std::getenv("BROWSER");
  std::string program = chosen == nullptr || *chosen == '\0' ? "xdg-open" : chosen;
  std::string file = std::filesystem::absolute(path);
  char* arguments[] = {program.data(), file.data(), nullptr};

  // The browser outlives us, and must hold neither our terminal nor our pipes.
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  for (int fd = 0; fd < 3; ++fd) posix_spawn_file_actions_addopen(&streams, fd, "/dev/null", O_RDWR, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, program.c_str(), &streams, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) return false;

  int status = 0;
  for (int waits = 0; waits < 100 && waitpid(pid, &status, WNOHANG) == 0; ++waits) usleep(10'000);
  return status == 0;
}

}  // namespace hotline
