#pragma once

#include <set>

#include "report/annotate/line_tree.h"
#include "report/own/own_code.h"
#include "report/text/json.h"

namespace hotline {

// The machine instructions of a profile's hottest native functions, as `annotate --asm` finds them.
class MachineListings {
 public:
  static constexpr size_t kMostFunctions = 12;

  MachineListings() = default;
  // Reads the binaries that the profile names, so it must be the user's own.
  MachineListings(const Profile& profile, const OwnCode& own);

  // A number for the sampled instruction at a location; 0 if no listing has it.
  uint32_t number_at(LocationId id) const { return numbers_.empty() ? 0 : numbers_[index_of(id)]; }
  // By function and file, as lists of InstructionData.
  const std::map<std::pair<FunctionId, StringId>, Json>& listings() const { return listings_; }
  // What stood in the way, such as a binary that has been built again.
  const std::set<std::string>& obstacles() const { return obstacles_; }

 private:
  void add_rows(const Profile& profile, const LineTree::Line& line, uint32_t number,
                const std::string& indent, Json& rows);

  std::map<std::pair<FunctionId, StringId>, Json> listings_;
  std::map<LineTree::Position, uint32_t> sampled_;
  std::vector<uint32_t> numbers_;
  std::set<std::string> obstacles_;
};

}  // namespace hotline
