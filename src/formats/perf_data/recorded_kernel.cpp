#include "formats/perf_data/recorded_kernel.h"

#include <absl/strings/escaping.h>
#include <sys/utsname.h>

#include <utility>

#include "base/files.h"

namespace hotline::perf_data {
namespace {

bool is_running_kernel(const std::string& build_id, const std::string& release) {
  if (build_id.empty()) {
    utsname system{};
    return uname(&system) == 0 && release == system.release;
  }
  return absl::BytesToHexString(read_file("/sys/kernel/notes").value_or("")).find(build_id) !=
         std::string::npos;
}

}  // namespace

void RecordedKernel::add(const MapEvent& event) {
  if (!event.path.starts_with(kModule)) {
    modules_[event.start] = event;
    return;
  }
  start_ = event.start;
  landmark_ = event.path.substr(kModule.size());
  landmark_address_ = raw(event.file_offset);
  if (!event.build_id.empty()) build_id_ = event.build_id;
}

const MapEvent* RecordedKernel::loaded_module_at(Address address) const {
  auto after = modules_.upper_bound(address);
  return after != modules_.begin() && address < (--after)->second.end ? &after->second : nullptr;
}

std::string RecordedKernel::module_at(Address address) const {
  const MapEvent* module = loaded_module_at(address);
  if (module != nullptr) return module->path;
  // A precise event can pair the kernel's mode with an address from just before a system call.
  return std::string(address < start_ ? "[unknown]" : kModule);
}

std::optional<uint64_t> RecordedKernel::compare_with_running() {
  if (landmark_address_ == 0 || !is_running_kernel(build_id_, release_)) return std::nullopt;
  const auto now = running_.address_of(landmark_);
  // A release may be built many times, so without a build id it must be this very boot.
  if (!now || (build_id_.empty() && *now != landmark_address_)) return std::nullopt;
  text_end_ = running_.address_of("_etext").value_or(0);
  return *now - landmark_address_;
}

std::string RecordedKernel::function_at(Address address) {
  if (!std::exchange(has_compared_, true)) moved_by_ = compare_with_running();
  if (!moved_by_) return {};
  // Modules and generated code do not move with the kernel.
  const Address now = address + *moved_by_;
  const bool is_in_kernel_itself = address >= landmark_address_ && now < text_end_;
  return *moved_by_ == 0 || is_in_kernel_itself ? running_.name(now) : "";
}

}  // namespace hotline::perf_data
