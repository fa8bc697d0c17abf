#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace hotline {

// Maps addresses to indices. Where ranges overlap, the highest index wins.
class RangeMap {
 public:
  struct Range {
    uint64_t start;
    uint64_t end;
    uint32_t index;
  };

  RangeMap() = default;
  explicit RangeMap(std::vector<Range> ranges);

  std::optional<uint32_t> find(uint64_t address) const;

 private:
  static constexpr uint32_t kGap = UINT32_MAX;

  // Each piece lasts until the next starts.
  std::vector<uint64_t> starts_;
  std::vector<uint32_t> indices_;
};

}  // namespace hotline
