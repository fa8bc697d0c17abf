#include "pipeline/namer.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "base/text.h"
#include "profile/measure.h"

namespace hotline {
namespace {

template <typename Id, typename Row>
void put_row(Table<Id, Row>& table, Id id, Row row) {
  if (index_of(id) == table.size()) table.add({});
  table[id] = row;
}

}  // namespace

Profile Namer::take_profile() {
  Profile finished = std::move(profile());
  builder_ = {};
  texts_.resize(1);
  revisions_ = {};
  shown_locations_ = 0;
  return finished;
}

void Namer::apply(const Batch& batch) {
  for (NamingJob& job : add(batch)) {
    native_.name(job);
    fill(job);
  }
  native_.trim();
}

Sample Namer::with_texts(Sample sample) const {
  sample.task = texts_[index_of(sample.task)];
  sample.label = texts_[index_of(sample.label)];
  return sample;
}

std::vector<NamingJob> Namer::add(const Batch& batch) {
  Profile& profile = builder_.profile();
  for (const std::string& note : batch.notes) builder_.note(note);
  for (const Stack& stack : batch.stacks) profile.stacks.add(stack);
  for (const std::string& text : batch.texts) texts_.push_back(builder_.string(text));
  for (const auto& row : batch.processes) {
    put_row(
        profile.processes, row.id,
        {row.pid, builder_.string(row.name), builder_.string(row.program), builder_.string(row.executable)});
  }
  for (const auto& row : batch.threads)
    put_row(profile.threads, row.id, {row.process, row.tid, builder_.string(row.name)});
  for (const Sample& sample : batch.samples) profile.samples.push_back(with_texts(sample));
  for (const Measure& measure : batch.measures) {
    std::vector<Sample>& samples = measure_named(profile, measure.name, measure.unit).samples;
    for (const Sample& sample : measure.samples) samples.push_back(with_texts(sample));
  }
  for (const Sample& sample : batch.drafts) revisions_.drafts.push_back(with_texts(sample));
  revisions_.withdrawals.insert(revisions_.withdrawals.end(), batch.withdrawals.begin(),
                                batch.withdrawals.end());
  for (const auto& [event, image] : batch.code) {
    profile.code_events.emplace_back(event).module = builder_.module(image->path, image->build_id);
  }
  for (const auto& row : batch.losses)
    profile.losses.push_back({row.time, row.count, builder_.string(row.reason)});
  return add_locations(batch.locations);
}

std::vector<NamingJob> Namer::add_locations(const std::vector<PendingLocation>& pending) {
  std::vector<NamingJob> jobs;
  absl::flat_hash_map<uint32_t, size_t> job_of_image;
  auto& locations = builder_.profile().locations;
  for (const PendingLocation& each : pending) {
    if (const auto* native = std::get_if<NativeAddress>(&each)) {
      const auto [entry, is_new] = job_of_image.try_emplace(native->image->serial, jobs.size());
      NamingJob& job = is_new ? jobs.emplace_back(NamingJob{native->image}) : jobs[entry->second];
      job.addresses.push_back(native->address);
      job.locations.push_back(locations.add({}));
    } else if (const auto* kernel = std::get_if<KernelAddress>(&each)) {
      // Without the address, which would give away where the kernel is loaded.
      locations.add(builder_.to_location(name_kernel(kernel->address)));
    } else {
      locations.add(builder_.to_location(std::get<SiteFrames>(each)));
    }
  }
  return jobs;
}

void Namer::fill(const NamingJob& job) {
  for (const std::string& note : job.notes) builder_.note(note);
  const ModuleId module = builder_.module(job.image->path, job.image->build_id);
  const SiteFrames unnamed{
      unknown_frame(fmt::format("{} was not yet read", base_name(job.image->path)), RuntimeKind::native)};
  for (size_t i = 0; i < job.locations.size(); ++i) {
    const LocationId id = job.locations[i];
    Location named =
        builder_.to_location(job.names.empty() ? unnamed : job.names[i], module, raw(job.addresses[i]));
    if (index_of(id) < shown_locations_ && named != profile()[id]) revisions_.renamed.push_back(id);
    profile().locations[id] = std::move(named);
  }
}

Revisions Namer::take_revisions() {
  shown_locations_ = profile().locations.size();
  return std::exchange(revisions_, {});
}

SiteFrames Namer::name_kernel(Address address) const {
  std::string name = kernel_names_ ? kernel_names_(address) : "";
  const FrameKind kind = name.empty() ? FrameKind::unknown : FrameKind::native;
  return {named_frame(name.empty() ? "[unknown: kernel]" : std::move(name), kind, RuntimeKind::kernel,
                      kernel_modules_ ? kernel_modules_(address) : "[kernel]")};
}

}  // namespace hotline
