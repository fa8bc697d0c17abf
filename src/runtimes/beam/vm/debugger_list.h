#pragma once

#include "process/memory.h"
#include "profile/site.h"

// The list that the VM keeps for debuggers, newest module first, whatever its flags. The records
// are in its own format: erts/emulator/beam/jit/beam_jit_metadata.cpp.

namespace hotline::beam {

class DebuggerList {
 public:
  struct Entry {
    Address next = 0;
    Address previous = 0;
    Address record = 0;
    uint64_t record_size = 0;
  };

  struct ModuleSummary {
    Address start = 0;
    uint64_t fingerprint = 0;  // Of its name, its size and where the list keeps it. Never zero.
  };

  struct SharedCode {
    Address start = 0;
    uint64_t size = 0;
    std::vector<CodeRange> ranges;
  };

  struct Emulator {
    bool has_frame_pointers = false;
    Address normal_exit = 0;  // The outermost return address of every Erlang stack.
  };

  // Starts before the newest entry.
  DebuggerList(const Memory& memory, Address descriptor);

  // Moves to the next older entry. False at the end, and if the list changed under us.
  bool advance();
  bool at_end() const { return !broken_ && entry_.next == 0; }
  Address address() const { return address_; }
  const Entry& entry() const { return entry_; }

  // Each gives nothing if the entry is of another kind.
  static std::optional<ModuleSummary> summary(const Entry& entry, const Memory& memory);
  static std::optional<SharedCode> shared_code(const Entry& entry, std::string_view name,
                                               const Memory& memory);
  static std::optional<Emulator> emulator(const Entry& entry, const Memory& memory);

 private:
  const Memory& memory_;
  Address address_ = 0;
  Entry entry_;
  bool broken_ = false;
};

}  // namespace hotline::beam
