#include "inspect/inspection.h"

#include "base/error.h"
#include "capture/subject.h"
#include "pipeline/namer.h"
#include "runtimes/all_traits.h"
#include "runtimes/runtimes.h"

namespace hotline {
namespace {

std::vector<CodeRange> sorted_by_address(std::vector<CodeRange> ranges) {
  std::ranges::stable_sort(ranges, {}, &CodeRange::start);
  return ranges;
}

}  // namespace

Inspection::Inspection(uint32_t pid)
    : pid_(observable_process(pid)), pipeline_(all_runtimes(), {.live = true, .follower = this}) {
  catch_up();
}

void Inspection::catch_up() {
  pipeline_.processes().refresh(pid_);
  pipeline_.next_round();
  pipeline_.poll_all();
}

std::vector<SiteFrames> Inspection::symbolize(std::span<const Address> addresses) {
  catch_up();
  std::vector<SiteFrames> answers;
  for (const Address address : addresses) {
    SiteFrames& frames = answers.emplace_back(process().symbolize(address));
    const Mapping* mapping = target().mappings.find(address);
    if (!frames.empty() || mapping == nullptr || !mapping->image || !mapping->image->elf) continue;
    auto& symbolizer = symbolizers_[mapping->image->serial];
    if (!symbolizer)
      symbolizer = std::make_unique<Symbolizer>(mapping->image->elf, mapping->image->file_opener());
    const ElfAddress elf_address = mapping->to_elf(address);
    frames = symbolizer->lookup({&elf_address, 1}).front();
  }
  return answers;
}

std::string_view Inspection::vm() { return vm_among(process().recognised()); }

std::vector<CodeRange> Inspection::code_map() {
  std::vector<CodeRange> ranges = process().code_map();
  if (ranges.empty()) {
    fail("process {} has no generated code or VM handlers to map: {}", pid_,
         notes().empty() ? "it runs no " + list_runtimes(all_traits(), "or", &RuntimeTraits::vm_name)
                         : notes().back());
  }
  return sorted_by_address(std::move(ranges));
}

std::vector<CodeRange> code_map_of(const ElfFile& elf) {
  for (const auto& runtime : all_runtimes()) {
    if (auto ranges = runtime->code_map(elf)) return sorted_by_address(std::move(*ranges));
  }
  fail("{} has no VM handlers to map: it is not PHP; for a JVM or Erlang, map the running process with -p",
       elf.path());
}

}  // namespace hotline
