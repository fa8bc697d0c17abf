#pragma once

#include "runtimes/beam/vm/process_view.h"
#include "runtimes/kit/address_cache.h"

namespace hotline::beam {

// The names that samples bring as atoms and pids, each looked up in the live VM once.
class KnownNames {
 public:
  KnownNames(Vm& vm, const Memory& live) : vm_(vm), live_(live) {}

  static constexpr std::string_view kUnknownTask = "[unknown: initial call]";

  struct Task {
    std::string name;  // The registered one, or else the initial call.
    std::string pid;
  };

  // Lasts until the next call.
  const Task& task(const ProcessView& process, const SnapshotMemory& snapshot);
  // For a process that was copied just now, with no snapshot.
  std::string task_now(const ProcessView& process);
  // Whether a process has ended before its initial call could be read.
  bool missed_a_dictionary() const { return missed_a_dictionary_; }

  // A frame for a BIF or NIF; null if it cannot be named.
  const Site* builtin(const Mfa& function);
  const Site* builtin_of_export(Address export_entry);

 private:
  const std::string* name_of(const Mfa& function);
  std::string task_name(const ProcessView& process, Term registered, const SnapshotMemory& snapshot);
  std::optional<Mfa> find_proc_lib_call(Address address, const Memory& memory);
  std::optional<Mfa> read_proc_lib_call(const ProcessView& sampled, const SnapshotMemory& snapshot);

  using MfaKey = std::tuple<Term, Term, uint8_t>;

  Vm& vm_;
  const Memory& live_;
  kit::AddressCache<Task, std::pair<Term, Term>> tasks_;  // Proved by pid and registered name.
  absl::node_hash_map<MfaKey, Site> builtins_;
  absl::flat_hash_map<Address, const Site*> exports_;
  bool missed_a_dictionary_ = false;
};

}  // namespace hotline::beam
