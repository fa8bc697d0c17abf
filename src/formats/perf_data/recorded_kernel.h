#pragma once

#include <map>

#include "capture/events.h"
#include "process/kernel_symbols.h"

namespace hotline::perf_data {

// The kernel that a file was recorded on. Its functions have names only if it is the one running now.
class RecordedKernel {
 public:
  // The name that perf gives the kernel itself.
  static constexpr std::string_view kModule = "[kernel.kallsyms]";

  // Either may be empty.
  RecordedKernel(std::string build_id, std::string release)
      : build_id_(std::move(build_id)), release_(std::move(release)) {}

  void add(const MapEvent& event);

  std::string module_at(Address address) const;
  std::string function_at(Address address);
  // Whether function_at() was asked, and could not answer for want of symbols.
  bool lacked_symbols() const { return has_compared_ && !moved_by_; }

 private:
  const MapEvent* loaded_module_at(Address address) const;
  std::optional<uint64_t> compare_with_running();

  std::string build_id_;
  std::string release_;
  Address start_ = 0;
  // A symbol and where it lay; the kernel is loaded somewhere else at each boot.
  std::string landmark_;
  Address landmark_address_ = 0;
  std::map<Address, MapEvent> modules_;
  KernelSymbols running_;
  bool has_compared_ = false;
  std::optional<uint64_t> moved_by_;
  Address text_end_ = 0;  // Of the running kernel.
};

}  // namespace hotline::perf_data
