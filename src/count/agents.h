#pragma once

#include <filesystem>
#include <optional>

#include "base/user.h"
#include "preload/agent_files.h"

namespace hotline::count {

inline constexpr const char* kHowToCountJava =
    "to count Java, install openjdk-17-jdk-headless and build Hotline again";

// The agents, and a temporary folder for their results, which goes when this does.
class Agents {
 public:
  // `user` is who the command runs as, if not us.
  Agents(const std::optional<User>& user, const std::string& hints);

  // Makes the command load them, and any Java, PHP or Python that it starts.
  void add_to(Launch& launch) const;
  const std::string& results_folder() const { return results_; }
  bool can_count_java() const { return std::filesystem::exists(jvm_agent()); }

 private:
  std::string jvm_agent() const { return libraries_ / "libhotline-jvm.so"; }
  std::string php_extension() const { return libraries_ / "libhotline-php.so"; }
  void copy_libraries();
  void preload(Launch& launch) const;

  TemporaryFolder folder_;
  std::filesystem::path libraries_;
  std::string results_;
};

}  // namespace hotline::count
