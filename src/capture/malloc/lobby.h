#pragma once

#include <sys/shm.h>

#include <memory>
#include <optional>
#include <string>

#include "base/user.h"
#include "capture/malloc/protocol.h"

namespace hotline {

inline constexpr const char* kOutOfReach =
    "malloc is not measured in a process that cannot share System V memory with Hotline; start it as the "
    "same "
    "user, outside its sandbox, and with HOTLINE_MALLOC passed on. CPU time is still recorded";

struct Detacher {
  void operator()(const void* segment) const { shmdt(segment); }
};
template <typename Content>
using Segment = std::unique_ptr<Content, Detacher>;

// Null if it cannot be attached.
template <typename Content>
Segment<Content> attach_segment(int id) {
  void* address = shmat(id, nullptr, 0);
  return Segment<Content>(reinterpret_cast<intptr_t>(address) == -1 ? nullptr
                                                                    : static_cast<Content*>(address));
}

// The recorder's end of malloc_link::Lobby.
class MallocLobby {
 public:
  // `user` is who the command runs as, if not us. Throws if the kernel refuses.
  explicit MallocLobby(const std::optional<User>& user);

  // For malloc_link::kLobbyVariable.
  std::string address() const;
  uint64_t token() const { return token_; }
  // The command can write all of it.
  malloc_link::Lobby& shared() const { return *shared_; }

 private:
  int id_;
  uint64_t token_;
  Segment<malloc_link::Lobby> shared_;
};

}  // namespace hotline
