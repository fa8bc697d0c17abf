#pragma once

#include <map>
#include <set>

#include "capture/malloc/protocol.h"
#include "capture/subject.h"
#include "pipeline/pipeline.h"

namespace hotline {

// Whether that program or library belongs to a VM that measures its own heap, so that malloc is left out.
bool starts_measured_vm(std::string_view path);
malloc_link::Mode malloc_mode_of(const ObservedProcess& process);

// Says that malloc's sampler cannot be attached, unless each process is a VM that measures its own heap.
void note_attaching_for_malloc(Pipeline& pipeline, const Subject& subject);

// Says, once a profile for each cause, where a command's malloc is not measured.
class MallocNotes {
 public:
  MallocNotes(Pipeline& pipeline, std::string command) : pipeline_(pipeline), command_(std::move(command)) {}

  // Call it before ended processes are forgotten.
  void look(bool ends_profile);

 private:
  void look_at(const ObservedProcess& process);
  void look_at(const ElfFile& program, const std::string& path);
  void check_reach(uint32_t pid);
  void tell(std::string_view cause, std::string text);

  Pipeline& pipeline_;
  std::string command_;  // Its path, until any program is seen: it may end before its mappings are known.
  std::set<std::string> programs_;
  std::map<uint32_t, bool> may_be_out_of_reach_;
  std::set<std::string_view> causes_;
};

}  // namespace hotline
