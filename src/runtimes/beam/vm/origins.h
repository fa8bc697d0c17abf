#pragma once

#include <absl/container/flat_hash_map.h>

#include "process/target.h"

namespace hotline::beam {

// Where a module comes from. Its own file names, such as "lists.erl" or "lib/jason.ex", do not tell OTP's
// and dependencies' code from the user's.
class Origins {
 public:
  Origins() = default;
  // `arguments` are the emulator's. `target` outlives this.
  Origins(const Target& target, const std::vector<std::string>& arguments);

  // The .beam file, for a module of the installation or release that runs. Else `source`, the path that
  // the compiler noted, which may be empty.
  std::string of(const std::string& module, const std::string& source);

 private:
  void list_libraries();

  const Target* target_ = nullptr;
  std::vector<std::string> unlisted_;                           // Folders of applications.
  absl::flat_hash_map<std::string, std::string> applications_;  // The folder, by the name of a .beam file.
};

// The `source` of what Module:module_info(compile) gives, in the external term format; or nothing.
std::string compiled_source(Bytes compile_info);

}  // namespace hotline::beam
