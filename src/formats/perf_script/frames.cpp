#include "formats/perf_script/frames.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "binary/demangle.h"
#include "formats/common/imported.h"

namespace hotline::perf_script {

void Frames::push(uint32_t entry) {
  path_.push_back(entry);
  check_stack_depth(path_.size());
}

bool Frames::add_known_frame(std::string_view line) {
  const auto known = by_line_.find(line);
  if (known != by_line_.end()) push(known->second);
  return known != by_line_.end();
}

bool Frames::add_frame(std::string_view line) {
  if (add_known_frame(line)) return true;
  const std::optional<FrameLine> frame = parse_frame(line);
  if (!frame) return false;
  by_line_.emplace(line, entries_.size());
  push(entries_.size());
  entries_.push_back({*frame});
  return true;
}

bool Frames::add_source(std::string_view line) {
  if (path_.empty()) return false;
  auto known = with_source_.find({path_.back(), line});
  if (known == with_source_.end()) {
    const std::optional<SourceLine> source = parse_source(line);
    if (!source) return false;
    known = with_source_.try_emplace({path_.back(), line}, entries_.size()).first;
    entries_.push_back({entries_[path_.back()].frame, *source});
  }
  path_.back() = known->second;
  return true;
}

bool Frames::ends_in_part_of_a_frame() const {
  if (path_.empty()) return false;
  const Entry& last = entries_[path_.back()];
  return !last.frame.names_module && !last.frame.inlined && !last.source.inlined &&
         std::ranges::any_of(entries_, [](const Entry& entry) { return entry.frame.names_module; });
}

Frame Frames::frame_of(const Entry& entry, std::string_view module) {
  const auto& [address, symbol, own_module, names_module, inlined] = entry.frame;
  const bool is_kernel = address >> 56 == 0xff;
  const bool is_generated =
      base_name(module).starts_with("perf-") || base_name(module).starts_with("jitted-");
  const std::string name = is_mangled(symbol) ? demangle(symbol)
                           : !symbol.empty()  ? std::string(symbol)
                           : is_kernel        ? "[unknown: kernel]"
                           : module.empty()   ? "[unknown: no module]"
                                            : fmt::format("[unknown: {}+{:#x}]", base_name(module), address);
  const RuntimeKind runtime = is_kernel      ? RuntimeKind::kernel
                              : is_generated ? RuntimeKind::jit
                                             : RuntimeKind::native;
  // perf writes a file for each piece of generated code, which would part the tiers of one function.
  const Function function{.name = builder_.string(name),
                          .module = is_generated ? ModuleId::none : builder_.module(module),
                          .runtime = runtime};
  return {.function = builder_.function(function),
          .file = builder_.string(entry.source.file),
          .line = entry.source.line,
          .kind = symbol.empty() ? FrameKind::unknown
                  : is_generated ? FrameKind::jit
                                 : FrameKind::native};
}

StackId Frames::take_stack(bool has_callers) {
  ids_.resize(path_.size());
  const FrameLine* outer = nullptr;
  for (size_t i = path_.size(); i-- > 0;) {
    Entry& entry = entries_[path_[i]];
    // perf also calls a function inlined if its symbol has another name than its debug information.
    const bool inlined = (entry.frame.inlined || entry.source.inlined) && outer != nullptr &&
                         outer->address == entry.frame.address;
    if (!inlined) outer = &entry.frame;
    StackMaker::FrameId& id = inlined ? entry.inlined : entry.alone;
    if (id == StackMaker::FrameId::none) {
      Frame frame = frame_of(entry, outer->module);
      frame.inlined = inlined;
      id = maker_.add(frame);
    }
    ids_[i] = id;
  }
  const bool is_cut = !has_callers && !path_.empty();
  if (is_cut && without_callers_ == StackId::none)
    without_callers_ = maker_.truncated_root("callers were not recorded");
  path_.clear();
  return maker_.stack(ids_, is_cut ? without_callers_ : StackId::none);
}

}  // namespace hotline::perf_script
