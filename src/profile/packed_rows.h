#pragma once

#include <deque>
#include <span>

#include "profile/recording.h"

namespace hotline {

// A profile's strings, and the frames of its locations, without an allocation for each. Most rows of a
// rotated file are in an earlier file too, so they never need one.
struct PackedRows {
  Table<StringId, std::string_view> texts;
  Table<LocationId, std::span<const Frame>> frames;
  // What those point into, unless that is a profile's own rows.
  std::deque<std::string> text_blocks;
  std::deque<std::vector<Frame>> frame_blocks;
};

// As read_recording(), but the profile's strings and frames are only in `packed`.
ReadResult read_packed_recording(Bytes bytes, const WantedBodies& bodies, PackedRows& packed);

}  // namespace hotline
