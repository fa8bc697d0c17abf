#include "capture/subject.h"

#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "process/procfs.h"

namespace hotline {

std::vector<uint32_t> Subject::list_processes() const {
  if (!cgroup.empty()) return list_cgroup_processes(cgroup);
  if (pids.empty()) return {};
  std::vector<uint32_t> family = list_family(pids);
  std::erase_if(family,
                [](uint32_t pid) { return pid == static_cast<uint32_t>(getpid()) || !may_inspect(pid); });
  return family;
}

uint32_t observable_process(uint32_t id) {
  const auto status = ProcessStatus::read(id);
  const auto pid = static_cast<uint32_t>(status ? status->number("Tgid") : id);
  const std::vector<uint32_t> threads = list_living_threads(pid);
  if (threads.empty()) fail("there is no process {}; find its id with ps", id);
  if (!may_inspect(threads.front())) fail_not_permitted(threads.front());
  return pid;
}

bool gains_privileges(const std::string& program) {
  struct stat status {};
  return geteuid() != 0 && stat(program.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         (((status.st_mode & S_ISUID) != 0 && status.st_uid != geteuid()) ||
          ((status.st_mode & S_ISGID) != 0 && status.st_gid != getegid()));
}

void fail_not_permitted(uint32_t pid) {
  const auto status = ProcessStatus::read(pid);
  if (!status) fail("there is no process {}", pid);
  const std::vector<uint64_t> owners = status->numbers("Uid");
  if (geteuid() != 0 && !owners.empty() && owners[0] != geteuid()) {
    fail("process {} belongs to another user (uid {}); run it as that user, or with sudo", pid, owners[0]);
  }
  if (geteuid() != 0 && !may_inspect(pid)) {
    fail("process {} is setuid, or has made itself private; run it with sudo", pid);
  }
  if (const uint64_t tracer = status->number("TracerPid"); tracer != 0) {
    fail(
        "process {} is already traced by process {}; end that debugger or tracer, or use --capture bpf with "
        "sudo",
        pid, tracer);
  }
  const std::string scope = read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0");
  if (scope.starts_with('3')) {
    fail("kernel.yama.ptrace_scope forbids tracing process {}, even for root, until the machine restarts",
         pid);
  }
  if (geteuid() != 0 && !scope.starts_with('0')) {
    fail("kernel.yama.ptrace_scope forbids tracing process {}; {}run it with sudo", pid,
         scope.starts_with('1') ? "start it through 'hotline record --', or " : "");
  }
  fail("not permitted to observe process {}; a container needs CAP_SYS_PTRACE for that", pid);
}

bool may_read_memory(uint32_t pid) {
  char byte = 0;
  const iovec here{&byte, 1};
  const iovec nowhere{nullptr, 1};
  return process_vm_readv(static_cast<pid_t>(pid), &here, 1, &nowhere, 1, 0) >= 0 || errno != EPERM;
}

void check_memory_access(uint32_t pid, std::string_view vm, bool wall) {
  if ((vm.empty() && !wall) || may_read_memory(pid)) return;
  try {
    fail_not_permitted(pid);
  } catch (const Error& refusal) {
    fail("{} are read from the process's memory, but {}",
         vm.empty() ? "waiting stacks" : fmt::format("{} frames", vm), refusal.what());
  }
}

}  // namespace hotline
