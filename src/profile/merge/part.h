#pragma once

#include <tuple>

#include "profile/fingerprint.h"
#include "profile/packed_rows.h"

namespace hotline {

// A profile that is ready to be merged. Making it needs nothing of the whole, so any thread can do that
// ahead.
class Part {
 public:
  explicit Part(Profile whole_profile);
  // For what read_packed_recording() gives.
  Part(Profile packed_profile, PackedRows rows);
  Part(Part&&) noexcept = default;  // A copy would point into the original.

  // By id. They go by content, so a row has the same in every part; and one that means "none" has zeros.
  template <typename Id>
  std::span<const Fingerprint> fingerprints() const {
    return std::get<Fingerprints<Id>>(fingerprints_).by_id;
  }

  Profile profile;
  PackedRows packed;  // In place of the profile's strings and frames.

 private:
  template <typename Id>
  struct Fingerprints {
    std::vector<Fingerprint> by_id;
  };

  void take_fingerprints();
  template <typename Id, typename Take>
  void take_each(uint32_t count, Take take);
  template <typename Row>
  Fingerprint with_columns(Fingerprint print, const Row& row) const;

  std::tuple<Fingerprints<StringId>, Fingerprints<ModuleId>, Fingerprints<FunctionId>,
             Fingerprints<LocationId>, Fingerprints<StackId>>
      fingerprints_;
};

}  // namespace hotline
