#pragma once

#include <absl/container/inlined_vector.h>

#include "report/analysis.h"
#include "view/machine_code.h"
#include "view/page_tables.h"

namespace hotline {

// Gives one profile's functions and frames their numbers in the page's tables.
class SiteNumbers {
 public:
  struct Site {
    uint32_t number = 0;
    uint32_t function = 0;
    bool inlined = false;
  };

  SiteNumbers(const Analysis& analysis, PageTables& tables, const MachineListings& machine_code);
  // For the older of two profiles. Its code takes the numbers of the same code in the newer.
  SiteNumbers(const Analysis& analysis, SiteNumbers& newer);

  const Profile& profile() const { return profile_; }
  const Attribution& attribution() const { return attribution_; }

  uint32_t function(FunctionId id);
  uint32_t file(FunctionId function, StringId path);
  // Outermost first.
  std::span<const Site> sites_at(LocationId id);
  // The values of leafOwn and leafVia in web/src/data.ts.
  uint32_t own_site(RowId line);
  uint32_t via(const Attribution::Charge& charge);

 private:
  std::array<uint32_t, 3> place_of(const Frame& frame);
  SiteFields fields_of(const Frame& frame);
  uint32_t named(const std::string& name);

  const Analysis& analysis_;
  const Profile& profile_;
  const Attribution& attribution_;
  PageTables& tables_;
  const MachineListings& machine_code_;
  SiteNumbers* newer_ = nullptr;
  std::vector<FunctionId> same_;
  std::vector<FunctionId> twins_;
  // The newer profile's row for each own line of the older, if it has one.
  std::map<LineTree::LineKey, std::optional<Row>> own_twins_;
  std::vector<uint64_t> calls_;
  // By their ids; 0 or empty until first needed.
  std::vector<uint32_t> functions_;
  std::vector<uint32_t> own_sites_;
  std::vector<absl::InlinedVector<Site, 1>> sites_at_;
  absl::flat_hash_map<std::string, uint32_t> named_;
};

}  // namespace hotline
