#include "process/machine.h"

#include <sys/uio.h>

#include <algorithm>

#include "process/image_search.h"

namespace hotline {

Machine& Machine::live() {
  static Machine machine;
  return machine;
}

size_t Machine::read_memory(uint32_t tid, Address address, std::span<uint8_t> out) {
  const iovec local{out.data(), out.size()};
  const iovec remote{reinterpret_cast<void*>(address), out.size()};
  return std::max<ssize_t>(process_vm_readv(static_cast<pid_t>(tid), &local, 1, &remote, 1, 0), 0);
}

std::string Machine::ask(const std::string& /*question*/, const std::function<std::string()>& find_out) {
  return find_out();
}

FoundImage Machine::ask_for_image(const std::string& /*question*/,
                                  const std::function<FoundImage()>& search) {
  return search();
}

}  // namespace hotline
