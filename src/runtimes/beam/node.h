#pragma once

#include "runtimes/beam/stack/sample_walker.h"
#include "unwind/runtime.h"

namespace hotline::beam {

// One running Erlang VM.
class Node final : public RuntimeProcess {
 public:
  // `data` is the emulator's writable segment. `live` outlives the node.
  Node(RuntimeHost& host, const Memory& live, const Release& release, Address data, size_t data_size)
      : host_(host), live_(live), release_(release), data_(data), data_size_(data_size) {}

  void poll() override;
  void begin(Walk& walk) override;
  Step step(Walk& walk) override;
  void finish(Walk& walk) override;
  SiteFrames symbolize(Address address) override;
  std::vector<CodeRange> code_map() override;

 private:
  // What exists once the VM is up and we have found our way around it.
  struct Started {
    Started(std::unique_ptr<Vm> found, const Memory& live)
        : vm(std::move(found)), code(*vm, live), names(*vm, live) {}

    std::unique_ptr<Vm> vm;
    GeneratedCode code;
    KnownNames names;
    SampleWalker walker{*vm, code, names};
  };

  void discover();
  void require_started();
  [[noreturn]] void give_up() const;
  void find_scheduler_threads();

  RuntimeHost& host_;
  const Memory& live_;
  const Release& release_;
  Address data_;
  size_t data_size_;

  const Nanoseconds attached_ = host_.now();
  Nanoseconds next_search_ = 0;
  std::string not_found_;  // Why discovery last failed.
  std::unique_ptr<Started> started_;
  absl::flat_hash_map<uint32_t, SchedulerThread> schedulers_;  // By thread id.
  uint32_t samples_unexplained_ = 0;
  bool noted_waiting_ = false;
};

}  // namespace hotline::beam
