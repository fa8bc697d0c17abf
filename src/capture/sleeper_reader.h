#pragma once

#include "capture/bpf/bpf_sleepers.h"
#include "capture/live_copier.h"
#include "capture/wait_kinds_x86_64.h"
#include "capture/wire_codec.h"
#include "process/procfs.h"

namespace hotline {

// Takes snapshots of sleeping threads without waking them. A thread may wake of its own accord meanwhile:
// the caller must find that out from its switch events, and discard the snapshot.
class SleeperReader {
 public:
  SleeperReader(const RecipeBook& recipes, bool use_bpf);

  // Nothing if the thread is not asleep; a snapshot without registers if we may not read it. Keep `bounds`
  // with the thread. The snapshot lasts until the next call.
  std::optional<Snapshot> read(uint32_t pid, uint32_t tid, StackBounds& bounds);
  // Call between batches of reads.
  void forget_maps() { maps_.clear(); }

 private:
  std::optional<Snapshot> read_registers(uint32_t pid, uint32_t tid);
  void find_stack(uint32_t pid, Address sp, StackBounds& bounds);

  const RecipeBook& recipes_;
  std::optional<BpfSleepers> bpf_;
  LiveCopier copier_;
  WireDecoder decoder_;
  WaitKinds wait_kinds_;
  std::map<uint32_t, std::vector<MapsEntry>> maps_;
};

}  // namespace hotline
