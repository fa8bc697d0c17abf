#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "profile/builder.h"

namespace hotline {

// For formats that list inlined frames like any others: joins each run of them, with the frame that they are
// inlined into, to one location.
class StackMaker {
 public:
  enum class FrameId : uint32_t { none };

  explicit StackMaker(ProfileBuilder& builder) : builder_(builder) {}

  FrameId add(const Frame& frame) { return runs_.add({frame}); }
  // `frames` are innermost first. Throws past the limits on depth and on call paths.
  StackId stack(std::span<const FrameId> frames, StackId root = StackId::none);
  StackId truncated_root(std::string_view why);

 private:
  struct Run {
    Frame outermost;
    FrameId inner{};  // The run of frames that are inlined into it.
    LocationId location{};
  };

  FrameId join(FrameId inner, FrameId outer);
  LocationId location_of(FrameId run);

  ProfileBuilder& builder_;
  Table<FrameId, Run> runs_;
  absl::flat_hash_map<std::pair<FrameId, FrameId>, FrameId> joined_;
  std::vector<LocationId> locations_;
};

}  // namespace hotline
