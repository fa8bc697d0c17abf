#include "capture/malloc/lobby.h"

#include <random>

#include "base/error.h"

namespace hotline {
namespace {

uint64_t make_token() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

}  // namespace

MallocLobby::MallocLobby(const std::optional<User>& user)
    : id_(shmget(IPC_PRIVATE, sizeof(malloc_link::Lobby), 0600)),
      token_(make_token()),
      shared_(id_ < 0 ? nullptr : attach_segment<malloc_link::Lobby>(id_)) {
  if (!shared_) fail_errno("cannot make System V shared memory");
  if (user) {
    shmid_ds status{.shm_perm = {.uid = user->uid, .gid = user->gid, .mode = 0600}};
    shmctl(id_, IPC_SET, &status);
  }
  // It goes with its last user. Until then Linux lets others attach it.
  shmctl(id_, IPC_RMID, nullptr);
  shared_->token = token_;
}

std::string MallocLobby::address() const { return fmt::format("{}:{}", id_, token_); }

}  // namespace hotline
