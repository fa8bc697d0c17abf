#include "formats/jfr/read.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include "base/in_order.h"
#include "formats/jfr/events.h"
#include "profile/memory.h"
#include "profile/outcome.h"

namespace hotline {
namespace jfr {
namespace {

class FileReader {
 public:
  FileReader(const MappedFile& file, const OpenOptions& options)
      : file_(file), wanted_(options.event), keeps_all_(options.event.empty() && options.all_measures) {}

  ReadResult read() {
    keeping_damage([&] { list_chunks(); });
    const std::string damage_after_chunks = std::exchange(damage_, "");
    Profile& profile = tables_.builder.profile();
    profile.header.capture = "JFR";
    profile.header.start = chunks_.empty() ? 0 : UINT64_MAX;
    for (const auto& [header, bytes] : chunks_)
      profile.header.start = std::min(profile.header.start, header.start);
    EventReader events(tables_, profile.header.start, wanted_, keeps_all_);
    keeping_damage([&] { read_chunks(events); });
    if (damage_.empty()) damage_ = damage_after_chunks;
    if (is_unfinished_) note_incomplete(profile, "the file is still being written, or its JVM was killed");
    tables_.methods.name_overloads();
    show_track(events);
    return {std::move(profile), damage_};
  }

 private:
  template <typename Action>
  void keeping_damage(const Action& action) {
    try {
      action();
    } catch (const Error& error) {
      damage_ = damage_at(reading_ - file_.bytes().data(), error.what());
    }
  }

  void list_chunks() {
    for (Bytes rest = file_.bytes(); !rest.empty() && !is_unfinished_;) {
      reading_ = rest.data();
      const ChunkHeader header(rest);
      is_unfinished_ = !header.is_finished;
      // An unfinished chunk's header covers what was whole at its last flush, if there has been one.
      if (header.metadata == 0 || header.last_constants == 0) return;
      chunks_.emplace_back(header, rest.first(std::min<uint64_t>(header.size, rest.size())));
      if (header.size > rest.size()) {
        reading_ = rest.data() + rest.size();
        fail("the file is cut short");
      }
      rest = rest.subspan(header.size);
    }
  }

  void read_chunks(EventReader& events) {
    struct Prepared {
      const uint8_t* reading = nullptr;
      std::optional<Chunk> chunk;
      std::optional<Traces> traces;
      std::exception_ptr damage;
    };
    TypesCache types;
    const auto prepare = [&](size_t index) {
      const auto& [header, bytes] = chunks_[index];
      auto prepared = std::make_unique<Prepared>();
      prepared->reading = bytes.data();
      try {
        const Chunk& chunk = prepared->chunk.emplace(header, bytes, prepared->reading, types);
        events.look_ahead(chunk, prepared->traces.emplace(chunk));
      } catch (const Error&) {
        prepared->damage = std::current_exception();
      }
      return prepared;
    };
    Profile& profile = tables_.builder.profile();
    prepare_in_parallel(
        chunks_.size(), preparing_threads(), prepare, [&](size_t index, const auto& prepared) {
          const auto& [header, bytes] = chunks_[index];
          profile.duration =
              std::max(profile.duration, header.start - profile.header.start + header.duration);
          const absl::Cleanup locate_damage = [&] { reading_ = prepared->reading; };
          if (prepared->damage) std::rethrow_exception(prepared->damage);
          events.read(*prepared->chunk, *prepared->traces);
          file_.release_prefix(bytes.data() + bytes.size() - file_.bytes().data());
        });
  }

  [[noreturn]] void explain_lack_of_samples() const {
    if (!damage_.empty()) throw Error(damage_);
    if (is_unfinished_) {
      fail(
          "it is still being written, and has no samples with names yet; read a copy from 'jcmd PID "
          "JFR.dump'");
    }
    fail("it has no samples, allocations or waits; record with -XX:StartFlightRecording=settings=profile");
  }

  void show_track(EventReader& events) {
    std::vector<TrackSamples> tracks = events.take_tracks();
    if (tracks.empty()) explain_lack_of_samples();
    std::vector<std::string> names;
    names.reserve(tracks.size());
    for (const TrackSamples& track : tracks)
      names.emplace_back(track.event.empty() ? track.name : track.event);
    const size_t index = wanted_.empty() ? 0 : std::ranges::find(names, wanted_) - names.begin();
    if (index == names.size()) fail("it has no event '{}', only {}", wanted_, fmt::join(names, ", "));

    Profile& profile = tables_.builder.profile();
    TrackSamples& shown = tracks[index];
    profile.header.event = names[index];
    profile.header.unit = shown.unit;
    profile.header.period = shown.period;
    profile.header.wall = shown.name == "wall";
    if (shown.name.starts_with(kAllocMeasure)) profile.header.event_period = sampling_step(shown.samples);
    profile.samples = std::move(shown.samples);
    if (shown.name == "cpu-time") profile.losses = events.losses();
    if (wanted_.empty() && tracks.size() > 1) {
      for (size_t i = 1; keeps_all_ && i < tracks.size(); ++i)
        profile.measures.push_back({names[i], std::string(tracks[i].unit), std::move(tracks[i].samples)});
      tables_.builder.note(
          fmt::format("--event also takes {}", fmt::join(names.begin() + 1, names.end(), ", ")));
    }
    if (!tables_.methods.empty())
      tables_.builder.note("JFR holds no source files' names; those shown follow from the classes");
  }

  const MappedFile& file_;
  std::string wanted_;
  bool keeps_all_;
  Tables tables_;
  std::vector<std::pair<ChunkHeader, Bytes>> chunks_;
  const uint8_t* reading_ = nullptr;
  bool is_unfinished_ = false;
  std::string damage_;
};

}  // namespace
}  // namespace jfr

const Format kJfrFormat{"JFR", [](Bytes bytes) { return as_text(bytes).starts_with(jfr::kMagic); },
                        [](const Input& input, const OpenOptions& options) {
                          return jfr::FileReader(input.file, options).read();
                        }};

}  // namespace hotline
