#pragma once

#include <variant>

#include "process/image.h"
#include "profile/revisions.h"
#include "profile/site.h"

namespace hotline {

struct NativeAddress {
  std::shared_ptr<const Image> image;
  ElfAddress address{};
};

struct KernelAddress {
  Address address = 0;
};

using PendingLocation = std::variant<NativeAddress, KernelAddress, SiteFrames>;

// What sampling has added to a profile since the last batch, with native addresses not yet named.
// Rows have their final ids: the lists continue the profile's tables.
struct Batch {
  struct ProcessRow {
    ProcessId id{};
    uint32_t pid = 0;
    std::string name;
    std::string program;
    std::string executable;
  };
  struct ThreadRow {
    ThreadId id{};
    ProcessId process{};
    uint32_t tid = 0;
    std::string name;
  };
  struct CodeRow {
    CodeEvent event;
    std::shared_ptr<const Image> image;
  };
  struct LossRow {
    Nanoseconds time = 0;
    uint64_t count = 0;
    std::string reason;
  };

  std::vector<PendingLocation> locations;
  std::vector<Stack> stacks;
  std::vector<std::string> texts;  // Until naming, a sample's task and label count these, from 1.
  std::vector<Sample> samples;
  std::vector<Measure> measures;
  std::vector<Sample> drafts;  // See Revisions.
  std::vector<Withdrawal> withdrawals;
  std::vector<ProcessRow> processes;  // New or renamed.
  std::vector<ThreadRow> threads;     // Likewise.
  std::vector<CodeRow> code;
  std::vector<LossRow> losses;
  std::vector<std::string> notes;
};

}  // namespace hotline
