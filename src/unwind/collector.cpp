#include "unwind/collector.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

namespace hotline {
namespace {

uint32_t frame_key(const WalkedFrame& frame) {
  return index_of(frame.location) << 1 | (frame.vm_frame ? 1 : 0);
}

}  // namespace

void Collector::restart() {
  static std::atomic<uint64_t> last_serial = 0;
  serial_ = ++last_serial;
  ids_ = {};
  batch_ = {};
}

void Collector::add_to_measure(std::string_view name, std::string_view unit, const Sample& sample) {
  auto found = std::ranges::find(batch_.measures, name, &Measure::name);
  if (found == batch_.measures.end())
    found = batch_.measures.insert(found, {std::string(name), std::string(unit)});
  found->samples.push_back(sample);
}

LocationId Collector::add_location(PendingLocation location) {
  batch_.locations.push_back(std::move(location));
  return LocationId{++ids_.locations};
}

LocationId Collector::kernel_location(Address address) {
  LocationId& id = ids_.kernel[address];
  if (id == LocationId::none) id = add_location(KernelAddress{address});
  return id;
}

LocationId Collector::location(const SiteFrames& frames) {
  site_content_.clear();
  for (const SiteFrame& frame : frames) {
    const SiteFunction& function = *frame.function;
    for (const std::string* text : {&function.name, &function.file, &function.module, &function.origin,
                                    &frame.file, &frame.opcode, &frame.handler}) {
      site_content_.append(*text).push_back('\0');
    }
    const uint32_t numbers[] = {function.start_line, static_cast<uint32_t>(function.runtime),
                                frame.line,          static_cast<uint32_t>(frame.kind),
                                frame.inlined,       static_cast<uint32_t>(frame.bytecode_index),
                                frame.column};
    site_content_.append(reinterpret_cast<const char*>(numbers), sizeof numbers);
  }
  const std::pair<uint64_t, uint64_t> key(std::hash<std::string>()(site_content_),
                                          absl::Hash<std::string>()(site_content_));
  const auto [entry, is_new] = ids_.sites.try_emplace(key);
  const LocationId id = is_new ? entry->second = add_location(frames) : entry->second;
  // A function's instructions may be listed later than its site is made. A spare location then brings them.
  const std::pair lacks_body(key.first, ~key.second);
  const SiteFrame& innermost = frames.front();
  if (innermost.bytecode_index == kNoBytecodeIndex) return id;
  if (is_new && innermost.function->body.empty()) ids_.sites[lacks_body];
  if (!is_new && !innermost.function->body.empty() && ids_.sites.erase(lacks_body) != 0) add_location(frames);
  return id;
}

StackId Collector::stack(StackId caller, const WalkedFrame& frame) {
  StackId& id = ids_.callees.child(caller, frame_key(frame));
  if (id != StackId::none) return id;
  batch_.stacks.push_back({caller, frame.location, frame.vm_frame});
  return id = StackId{++ids_.stacks};
}

StackId Collector::stack(std::span<const WalkedFrame> frames, StackHint& hint) {
  auto frame = frames.rbegin();
  size_t shared = 0;
  while (frame != frames.rend() && shared < hint.nodes.size() &&
         hint.nodes[shared].frame == frame_key(*frame)) {
    ++frame;
    ++shared;
  }
  hint.nodes.resize(shared);
  StackId id = shared == 0 ? StackId::none : hint.nodes.back().id;
  for (; frame != frames.rend(); ++frame) {
    id = stack(id, *frame);
    hint.nodes.push_back({frame_key(*frame), id});
  }
  return id;
}

StringId Collector::text(std::string_view name, Texts& known, std::string_view kind) {
  constexpr size_t kLongestText = 1024;
  if (name.empty()) return StringId::none;
  name = name.substr(0, kLongestText);
  if (const auto found = known.find(absl::string_view(name.data(), name.size())); found != known.end())
    return found->second;
  std::string row = known.size() < kMostTexts
                        ? std::string(name)
                        : fmt::format("[other {}: more than {} differ]", kind, kMostTexts);
  StringId& id = known[row];
  if (id == StringId::none) {
    id = StringId{static_cast<uint32_t>(ids_.tasks.size() + ids_.labels.size())};
    batch_.texts.push_back(std::move(row));
  }
  return id;
}

}  // namespace hotline
