#include "report/labels.h"

#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "base/text.h"

namespace hotline {
namespace {

std::string with_id(const std::string& name, uint32_t id, std::string_view noun) {
  if (id == 0) return name.empty() ? fmt::format("[no {}]", noun) : name;
  return fmt::format("{} ({})", name.empty() ? noun : name, id);
}

}  // namespace

std::string thread_label(const Profile& profile, ThreadId id) {
  return with_id(profile[profile[id].name], profile[id].tid, "thread");
}

std::string process_label(const Profile& profile, ProcessId id) {
  std::string name = profile[profile[id].name];
  const std::string_view program = base_name(profile[profile[id].program]);
  if (!program.empty() && program != name) name += fmt::format("{}{}", name.empty() ? "" : " ", program);
  return with_id(name, profile[id].pid, "process");
}

std::string_view runtime_label(RuntimeKind runtime) {
  static constexpr std::array kLabels{"other", "native", "kernel", "Java", "PHP", "Erlang", "JIT"};
  return kLabels.at(static_cast<size_t>(runtime));
}

std::string place_label(std::string_view file, uint32_t line) {
  static const std::string here = [] {
    std::error_code removed;
    return std::filesystem::current_path(removed).string() + "/";
  }();
  if (here != "/" && file.starts_with(here)) {
    file.remove_prefix(here.size());
  } else if (const size_t last = file.rfind('/'); last != std::string_view::npos && last > 0) {
    const size_t before_last = file.rfind('/', last - 1);
    if (before_last != 0) file.remove_prefix(before_last + 1);
  }
  return line == 0 ? std::string(file) : fmt::format("{}:{}", file, line);
}

}  // namespace hotline
