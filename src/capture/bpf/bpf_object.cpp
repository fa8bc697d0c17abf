#include "capture/bpf/bpf_object.h"

#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <unistd.h>

#include "base/error.h"
#include "process/procfs.h"

namespace hotline {

bool has_bpf_capabilities() {
  const auto status = ProcessStatus::read(getpid());
  const uint64_t held = status ? status->mask("CapEff") : 0;
  return (held >> CAP_SYS_ADMIN & 1) != 0 || ((held >> CAP_BPF & 1) != 0 && (held >> CAP_PERFMON & 1) != 0);
}

BpfObject::BpfObject(std::string_view bytes) {
  if (!has_bpf_capabilities()) fail("BPF needs root, or CAP_BPF with CAP_PERFMON; run it with sudo");
  if (std::getenv("HOTLINE_BPF_LOG") == nullptr) libbpf_set_print(nullptr);
  object_.reset(bpf_object__open_mem(bytes.data(), bytes.size(), nullptr), bpf_object__close);
  if (!object_) fail_errno("cannot open the BPF program");
}

void BpfObject::load() {
  if (const int error = bpf_object__load(object_.get()); error != 0) {
    throw SystemError(
        -error,
        "the kernel refused the BPF program (it needs Linux 6.1 with BTF; HOTLINE_BPF_LOG=1 tells more)");
  }
}

bpf_map* BpfObject::map(const char* name) const { return bpf_object__find_map_by_name(object_.get(), name); }

int BpfObject::map_fd(const char* name) const { return bpf_map__fd(map(name)); }

bpf_program* BpfObject::program(const char* name) const {
  return bpf_object__find_program_by_name(object_.get(), name);
}

}  // namespace hotline
