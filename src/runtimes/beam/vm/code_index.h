#pragma once

#include <deque>

#include "base/clock.h"
#include "runtimes/beam/vm/vm.h"

namespace hotline::beam {

// Which module was at an address when a sample was taken.
//
// An address gets a new owner only through a purge, and only the process erts_code_purger can purge.
// New code runs only after every scheduler has switched processes, and so has added to the purger's
// count of reductions. That count is our epoch: it only grows, and within one no address runs two
// modules. A recipe copies it with each sample.
class CodeIndex {
 public:
  // A sample lies somewhere from `first` to `last`.
  struct Moment {
    Nanoseconds time = 0;
    uint64_t first_epoch = 0;
    uint64_t last_epoch = 0;
  };

  CodeIndex(Vm& vm, const Memory& memory) : vm_(vm), memory_(memory) {}

  // Looks at the VM, and forgets what was purged a while ago; so never call it during a walk.
  void poll();
  // Whether code was loaded or purged since this was last asked.
  bool take_news() { return std::exchange(has_news_, false); }

  Moment moment(Nanoseconds time, std::optional<uint64_t> epoch);
  Moment now();

  // Null unless it is certain what code was at `address`. The block lasts until the next poll().
  CodeBlock* find(Address address, const Moment& moment);
  // For an address that find() did not know: looks for modules that were loaded since the last poll.
  CodeBlock* find_newly_loaded(Address address, const Moment& moment);

  // Visits the shared code, and each module that is loaded now.
  void for_each_block(const std::function<void(const CodeBlock&)>& visit);

 private:
  // One module's stay at its address.
  struct Tenancy {
    Address start = 0;
    Address end = 0;
    size_t slot = 0;  // In the VM's table.
    uint64_t first_epoch = 0;
    uint64_t fingerprint = 0;  // Of its entry in the debugger list; 0 if we have not seen that.
    std::shared_ptr<CodeBlock> code;
    bool is_unreadable = false;
  };
  struct PastTenancy {
    std::shared_ptr<CodeBlock> code;
    uint64_t first_epoch = 0;
    uint64_t last_epoch = 0;
    Nanoseconds ended = 0;
  };
  // The VM was in `epoch` at both times.
  struct Sighting {
    uint64_t epoch = 0;
    Nanoseconds first = 0;
    Nanoseconds last = 0;
  };
  struct VmState {
    uint64_t epoch = 0;
    Address ranges = 0;
    uint64_t count = 0;
    bool operator==(const VmState&) const = default;
  };
  struct Survey;

  std::optional<VmState> read_state() const;
  void observe(bool even_if_unchanged);
  bool read_ranges(const VmState& state, Survey& survey) const;
  void find_reloaded(Survey& survey) const;
  void adopt(const VmState& state, Survey survey, Nanoseconds time);
  bool read_code(Tenancy& tenancy, const std::shared_ptr<CodeBlock>& previous = nullptr);
  Tenancy* tenancy_at(Address address);

  Vm& vm_;
  const Memory& memory_;
  VmState state_;
  std::vector<Tenancy> current_;  // In order of address.
  size_t latest_found_ = 0;
  std::deque<PastTenancy> past_;
  std::deque<Sighting> sightings_;
  Nanoseconds observed_ = 0;
  Address newest_entry_ = 0;
  bool list_keeps_purged_ = false;
  bool has_news_ = false;
};

}  // namespace hotline::beam
