#pragma once

#include <absl/container/flat_hash_map.h>

#include "capture/events.h"
#include "pipeline/observed_process.h"
#include "process/image_cache.h"

namespace hotline {

// Follows processes through fork, exec, mmap and exit.
class ProcessTable {
 public:
  // `on_unload` hears of each mapping that is replaced.
  using UnloadListener = std::function<void(ObservedProcess&, const Mapping&, Nanoseconds time)>;
  ProcessTable(SharedState& shared, bool live, UnloadListener on_unload);

  // A live process that we have not heard of, as when it is moved into a cgroup, is read from /proc.
  ObservedProcess& get(uint32_t pid);
  const auto& all() const { return processes_; }

  void on(Nanoseconds time, const MapEvent& event);
  void on(Nanoseconds time, const ForkEvent& event);
  void on(Nanoseconds time, const NameEvent& event);
  void on(Nanoseconds time, const ExitEvent& event);

  // Reads a live process from /proc again, because events of it may have been lost.
  void refresh(uint32_t pid);
  // Frees what has been dead since the previous sweep; its last samples may trail its exit.
  void sweep();

 private:
  std::optional<Mapping> original_of(const ObservedProcess& process, const Mapping& anonymous);
  void add(ObservedProcess& process, const Mapping& mapping);
  ObservedProcess& start(uint32_t pid, Nanoseconds time, std::string name,
                         std::shared_ptr<const RootDirectory> root);
  ObservedProcess& exec(uint32_t pid, Nanoseconds time, std::string name);
  std::shared_ptr<const RootDirectory> current_root(uint32_t pid,
                                                    std::shared_ptr<const RootDirectory> otherwise);

  SharedState& shared_;
  bool live_;
  UnloadListener on_unload_;
  ImageCache images_;
  std::shared_ptr<const RootDirectory> own_root_ = std::make_shared<RootDirectory>("/");
  absl::flat_hash_map<uint32_t, std::unique_ptr<ObservedProcess>> processes_;
  std::vector<uint32_t> dead_;
};

}  // namespace hotline
