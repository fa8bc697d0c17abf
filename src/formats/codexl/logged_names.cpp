#include "formats/codexl/logged_names.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "java/names.h"

namespace hotline::codexl {
namespace {

LoggedName split_name(const std::string& name) {
  const size_t colons = name.find("::");
  if (colons == std::string::npos) return {.method = name};
  const std::string owner = name.substr(0, colons);
  const std::string member = name.substr(colons + 2);
  if (owner == "Native Code") return {.method = member};
  const size_t bracket = std::min(member.find('('), member.size());
  return {owner, member.substr(0, bracket), absl::StrReplaceAll(member.substr(bracket), {{",", ", "}})};
}

// The agent deletes every capital L from a method's class, but not from its file or its parameters.
std::string as_logged(std::string class_name) {
  std::erase(class_name, 'L');
  return class_name;
}

}  // namespace

LoggedNames::LoggedNames(const Log& log) {
  for (const LogRecord& record : log.records) {
    const std::string parameters = split_name(record.name).parameters;
    for (const auto type : absl::StrSplit(parameters, absl::ByAnyChar("(), []"), absl::SkipEmpty())) {
      types_[as_logged(std::string(type))].emplace(type);
    }
  }
  for (const LogRecord& record : log.records) {
    const LoggedName name = of(record);
    parameter_lists_[{name.class_name, name.method}].insert(name.parameters);
  }
}

LoggedName LoggedNames::of(const LogRecord& load) const {
  LoggedName name = split_name(load.name);
  if (!name.class_name.empty())
    name.class_name = java::class_name(repaired_class(name.class_name, load.source_file));
  return name;
}

bool LoggedNames::is_overloaded(const LoggedName& name) const {
  const auto lists = parameter_lists_.find({name.class_name, name.method});
  return lists != parameter_lists_.end() && lists->second.size() > 1;
}

std::string LoggedNames::repaired_class(const std::string& logged, const std::string& source_file) const {
  const size_t start = logged.rfind('.', logged.find('$')) + 1;
  const size_t length = std::min(logged.find('$', start), logged.size()) - start;
  const std::string stem = source_file.substr(0, source_file.rfind('.'));
  const bool named_as_file = as_logged(stem) == logged.substr(start, length);
  std::string by_file = named_as_file ? std::string(logged).replace(start, length, stem) : logged;

  const auto types = types_.find(logged);
  if (types == types_.end() || types->second.size() != 1) return by_file;
  const std::string& type = *types->second.begin();
  const bool agrees_with_file =
      !named_as_file || type.starts_with(by_file.substr(0, start + stem.size()) + '$');
  return agrees_with_file ? type : by_file;
}

}  // namespace hotline::codexl
