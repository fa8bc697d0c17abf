#pragma once

#include <map>
#include <set>

#include "formats/codexl/log.h"

namespace hotline::codexl {

struct LoggedName {
  std::string class_name;  // "java.util.HashMap"; empty for a stub.
  std::string method;      // Or the stub's name.
  std::string parameters;  // "(int, long[])"
};

// The names of a log's loads, as a Java programmer writes them.
class LoggedNames {
 public:
  explicit LoggedNames(const Log& log);

  LoggedName of(const LogRecord& load) const;
  // As far as the log shows: it lists only the methods that were compiled.
  bool is_overloaded(const LoggedName& name) const;

 private:
  std::string repaired_class(const std::string& logged, const std::string& source_file) const;

  std::map<std::string, std::set<std::string>> types_;  // Of parameters, by how the agent would log them.
  std::map<std::pair<std::string, std::string>, std::set<std::string>> parameter_lists_;
};

}  // namespace hotline::codexl
