#pragma once

#include "runtimes/beam/vm/process_view.h"

namespace hotline::beam {

// The names that samples bring as atoms and pids, each looked up in the live VM once.
class KnownNames {
 public:
  KnownNames(Vm& vm, const Memory& live) : vm_(vm), live_(live) {}

  // Its registered name, or else "<0.85.0> (module:function/1)". Lasts until the next call.
  std::string_view task(const ProcessView& process, const SnapshotMemory& snapshot);

  // A frame for a BIF or NIF; null if it cannot be named.
  const Site* builtin(const Mfa& function);
  const Site* builtin_of_export(Address export_entry);

 private:
  const std::string* name_of(const Mfa& function);
  std::optional<Mfa> read_proc_lib_call(const ProcessView& sampled);

  using MfaKey = std::tuple<Term, Term, uint8_t>;

  Vm& vm_;
  const Memory& live_;
  absl::flat_hash_map<Term, std::string> tasks_;  // By pid or registered name.
  absl::node_hash_map<MfaKey, Site> builtins_;
  absl::flat_hash_map<Address, const Site*> exports_;
};

}  // namespace hotline::beam
