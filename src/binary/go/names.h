#pragma once

#include "binary/go/program.h"
#include "profile/site.h"

namespace hotline::go {

inline constexpr RuntimeKind kRuntimeKind{7};

// Names a Go program's addresses from its own tables. A function's origin is Go's version for the standard
// library, the module's path for the user's code, and empty for the rest.
class Names {
 public:
  explicit Names(std::unique_ptr<Program> program);

  // Empty unless it is Go's code. Both throw an Error for damaged tables.
  SiteFrames lookup(ElfAddress address);
  std::optional<ElfSymbol> function_at(ElfAddress address);

 private:
  std::shared_ptr<const SiteFunction> function_of(const FunctionTable::Frame& frame);
  std::shared_ptr<const SiteFunction> outermost_function(const FunctionTable::Function& function);
  std::string origin_of(std::string_view file) const;

  std::unique_ptr<Program> program_;
  std::optional<std::string> library_root_;  // $GOROOT/src/, which -trimpath leaves empty.
  absl::flat_hash_map<std::tuple<const char*, const char*, uint32_t>, std::shared_ptr<const SiteFunction>>
      functions_;  // By name, file and first line.
  absl::flat_hash_map<uint32_t, std::shared_ptr<const SiteFunction>> by_start_;
};

}  // namespace hotline::go
