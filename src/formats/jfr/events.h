#pragma once

#include <array>
#include <atomic>

#include "formats/jfr/constants.h"

namespace hotline::jfr {

// What --event chooses among. Without it, the first that has samples is shown.
enum class Track : uint8_t { cpu, cpu_time, wall, native, alloc, alloc_tlab, live, malloc, lock, park, wait };

struct TrackSamples {
  std::string_view name;
  std::string_view unit;
  std::vector<Sample> samples;
  std::string event;  // What async-profiler sampled, if it was no clock.
  Nanoseconds period = 0;
};

// Gathers the samples of all chunks.
class EventReader {
 public:
  // Unless it `keeps_all`, a track that will not be shown gets only a sample, to tell that it exists.
  EventReader(Tables& tables, Nanoseconds start, std::string wanted, bool keeps_all)
      : tables_(tables), start_(start), wanted_(std::move(wanted)), keeps_all_(keeps_all) {}

  // Decodes the traces that read() is likely to need. Any thread may call it, at any time.
  void look_ahead(const Chunk& chunk, Traces& traces) const;
  void read(const Chunk& chunk, Traces& traces);
  // Those that have samples.
  std::vector<TrackSamples> take_tracks();
  // Of Track::cpu_time.
  const std::vector<Loss>& losses() const { return losses_; }

 private:
  struct Layout;

  static absl::flat_hash_map<uint64_t, Layout> layouts_in(const Chunk& chunk, uint32_t kinds);
  TrackSamples& track(Track which) { return tracks_[static_cast<size_t>(which)]; }
  bool may_be_shown(Track which);
  void read_settings(const Chunk& chunk);
  void apply_setting(const std::string& event, const std::string& name, const std::string& value);
  void add_sample(const Chunk& chunk, const Layout& layout, const Record& event, Constants& constants);

  Tables& tables_;
  Nanoseconds start_;
  std::string wanted_;
  bool keeps_all_;
  Process process_;
  bool execution_is_wall_ = false;  // async-profiler's -e wall, before it had an event for that.
  bool wall_beside_cpu_ = false;
  int64_t total_weight_ = 0;
  // A bit for each kind of event that gave samples: in this chunk, and in the one before.
  uint32_t kinds_in_chunk_ = 0;
  std::atomic<uint32_t> kept_kinds_ = 0;
  std::vector<Loss> losses_;
  std::array<TrackSamples, 11> tracks_{{{"cpu", "samples"},
                                        {"cpu-time", "samples"},
                                        {"wall", "samples"},
                                        {"native", "samples"},
                                        {"alloc", "bytes"},
                                        {"alloc-tlab", "bytes"},
                                        {"live", "bytes"},
                                        {"malloc", "bytes"},
                                        {"lock", "nanoseconds"},
                                        {"park", "nanoseconds"},
                                        {"wait", "nanoseconds"}}};
};

}  // namespace hotline::jfr
