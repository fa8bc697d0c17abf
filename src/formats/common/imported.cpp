#include "formats/common/imported.h"

#include <filesystem>

#include "base/error.h"
#include "process/root_directory.h"

namespace hotline {
namespace {

std::string from_root(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::absolute(path, ignored);
}

}  // namespace

FrameKind kind_by_name(std::string_view name) {
  if (name.starts_with("[truncated")) return FrameKind::truncated;
  return name.starts_with("[unknown") ? FrameKind::unknown : FrameKind::native;
}

void check_stack_depth(size_t frames) {
  if (frames > kMaxImportedDepth) fail("a stack is deeper than the limit of {} frames", kMaxImportedDepth);
}

void check_stack_count(const Profile& profile) {
  if (profile.stacks.size() > kMaxImportedStacks) {
    fail("it has more than the limit of {} distinct call paths", kMaxImportedStacks);
  }
}

std::string damage_at(uint64_t offset, std::string_view cause) {
  return fmt::format("damaged at offset {}: {}", offset, cause);
}

ThreadId ImportedThreads::thread(const Process& process, Thread thread) {
  if (process != Process{}) {
    ProcessId& id = processes_[{process.pid, process.name}];
    if (id == ProcessId::none) id = profile_.processes.add(process);
    thread.process = id;
  }
  if (thread == Thread{}) return ThreadId::none;
  ThreadId& id = threads_[{thread.process, thread.tid, thread.name}];
  if (id == ThreadId::none) id = profile_.threads.add(thread);
  return id;
}

UniqueFd open_named_file(const std::string& path) { return RootDirectory("/").open_regular(from_root(path)); }

std::optional<MappedFile> map_named_file(const std::string& path) {
  return RootDirectory("/").map(from_root(path));
}

std::shared_ptr<const ElfFile> open_named_elf(const std::string& path) try {
  std::optional<MappedFile> file = map_named_file(path);
  if (!file) return nullptr;
  return std::make_shared<const ElfFile>(std::move(*file),
                                         std::filesystem::path(from_root(path)).lexically_normal());
} catch (const Error&) {
  return nullptr;
}

}  // namespace hotline
