#include "profile/labels.h"

#include <fmt/core.h>

#include <array>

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

std::string task_label(const Profile& profile, StringId task) {
  return task == StringId::none ? "[no task]" : profile[task];
}

std::string_view wait_label(WaitKind wait) {
  static constexpr std::array kLabels{"unknown", "lock", "socket", "pipe", "disk", "sleep",
                                      "child",   "cpu",  "gil",    "idle", "other"};
  return kLabels.at(index_of(wait));
}

}  // namespace hotline
