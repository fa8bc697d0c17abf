#include "process/byte_change.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/unique_fd.h"

namespace hotline {

// The descriptor stays with the address space that it was opened for. So neither an exec nor a reused pid
// can come between the check and the write, as they could with process_vm_writev.
bool change_byte(uint32_t pid, const ByteChange& change) {
  const UniqueFd memory(open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDWR | O_CLOEXEC));
  const auto holds = [&](Address address, const std::vector<uint8_t>& expected) {
    std::vector<uint8_t> found(expected.size());
    return pread(memory.get(), found.data(), found.size(), static_cast<off_t>(address)) ==
               std::ssize(found) &&
           found == expected;
  };
  return holds(change.proof_address, change.proof) && holds(change.address, {change.from}) &&
         pwrite(memory.get(), &change.to, 1, static_cast<off_t>(change.address)) == 1;
}

}  // namespace hotline
