#pragma once

#include <memory>
#include <string_view>

struct bpf_map;
struct bpf_object;
struct bpf_program;

namespace hotline {

// An embedded BPF object file: open, size its maps, load.
class BpfObject {
 public:
  explicit BpfObject(std::string_view bytes);
  // Throws if the kernel refuses.
  void load();

  bpf_map* map(const char* name) const;
  int map_fd(const char* name) const;
  bpf_program* program(const char* name) const;

 private:
  std::shared_ptr<bpf_object> object_;
};

// CAP_BPF with CAP_PERFMON, or CAP_SYS_ADMIN.
bool has_bpf_capabilities();

}  // namespace hotline
