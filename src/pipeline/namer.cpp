#include "pipeline/namer.h"

#include <fmt/core.h>

#include "base/text.h"
#include "binary/unwind_index.h"

namespace hotline {
namespace {

// The offset is the function's start where that is known, so that its samples stay together.
SiteFrames module_and_offset(const Image& image, ElfAddress address) {
  const auto bounds =
      image.elf && !image.elf->file().changed() ? unwind_entry_bounds(*image.elf, address) : std::nullopt;
  return {
      unknown_frame(fmt::format("{}+{:#x}", base_name(image.path), raw(bounds ? bounds->address : address)),
                    RuntimeKind::native)};
}

template <typename Id, typename Row>
void put_row(Table<Id, Row>& table, Id id, Row row) {
  if (index_of(id) == table.size()) table.add({});
  table[id] = row;
}

}  // namespace

std::unique_ptr<Symbolizer> symbolizer_for(const Image& image) {
  return std::make_unique<Symbolizer>(image.elf, image.file_opener());
}

Profile Namer::take_profile() {
  Profile finished = std::move(profile());
  builder_ = {};
  texts_.resize(1);
  return finished;
}

void Namer::apply(const Batch& batch) {
  Profile& profile = builder_.profile();
  for (const std::string& note : batch.notes) builder_.note(note);
  add_locations(batch.locations);
  for (const Stack& stack : batch.stacks) profile.stacks.add(stack);
  for (const std::string& text : batch.texts) texts_.push_back(builder_.string(text));
  for (const auto& row : batch.processes) {
    put_row(
        profile.processes, row.id,
        {row.pid, builder_.string(row.name), builder_.string(row.program), builder_.string(row.executable)});
  }
  for (const auto& row : batch.threads)
    put_row(profile.threads, row.id, {row.process, row.tid, builder_.string(row.name)});
  for (Sample sample : batch.samples) {
    sample.task = texts_[index_of(sample.task)];
    sample.label = texts_[index_of(sample.label)];
    profile.samples.push_back(sample);
  }
  for (const auto& [event, image] : batch.code) {
    profile.code_events.emplace_back(event).module = builder_.module(image->path, image->build_id);
  }
  for (const auto& row : batch.losses)
    profile.losses.push_back({row.time, row.count, builder_.string(row.reason)});
  std::erase_if(symbols_, [](const auto& entry) { return entry.second.image.expired(); });
}

void Namer::add_locations(const std::vector<PendingLocation>& pending) {
  struct Group {
    std::shared_ptr<const Image> image;
    std::vector<ElfAddress> addresses;
    std::vector<LocationId> ids;
  };
  std::map<uint32_t, Group> groups;
  auto& locations = builder_.profile().locations;
  for (const PendingLocation& each : pending) {
    if (const auto* native = std::get_if<NativeAddress>(&each)) {
      Group& group = groups[native->image->serial];
      group.image = native->image;
      group.addresses.push_back(native->address);
      group.ids.push_back(locations.add({}));
    } else if (const auto* kernel = std::get_if<KernelAddress>(&each)) {
      // Without the address, which would give away where the kernel is loaded.
      locations.add(builder_.to_location(name_kernel(kernel->address)));
    } else {
      locations.add(builder_.to_location(std::get<SiteFrames>(each)));
    }
  }
  for (const auto& [serial, group] : groups) {
    const ModuleId module = builder_.module(group.image->path, group.image->build_id);
    std::vector<SiteFrames> names = name_native(group.image, group.addresses);
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i].empty()) names[i] = module_and_offset(*group.image, group.addresses[i]);
      locations[group.ids[i]] = builder_.to_location(names[i], module, raw(group.addresses[i]));
    }
  }
}

std::vector<SiteFrames> Namer::name_native(const std::shared_ptr<const Image>& image,
                                           std::span<const ElfAddress> addresses) {
  if (image->elf && !image->elf->file().changed()) {
    LoadedSymbols& symbols = symbols_[image->serial];
    if (!symbols.symbolizer) symbols = {image, symbolizer_for(*image)};
    std::vector<SiteFrames> names = symbols.symbolizer->lookup(addresses);
    for (const std::string& note : symbols.symbolizer->notes()) builder_.note(note);
    if (!image->elf->file().changed()) return names;
  }
  builder_.note(
      fmt::format("code in {} has no names: {}", image->path,
                  image->elf ? "the file was overwritten while it was in use" : image->why_missing));
  return std::vector<SiteFrames>(addresses.size());
}

SiteFrames Namer::name_kernel(Address address) const {
  std::string name = kernel_names_ ? kernel_names_(address) : "";
  const FrameKind kind = name.empty() ? FrameKind::unknown : FrameKind::native;
  return {named_frame(name.empty() ? "[unknown: kernel]" : std::move(name), kind, RuntimeKind::kernel,
                      kernel_modules_ ? kernel_modules_(address) : "[kernel]")};
}

}  // namespace hotline
