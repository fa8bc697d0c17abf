#include "fixtures.h"

#include <sstream>

#include "formats/folded/write.h"
#include "profile/builder.h"

namespace hotline::testing {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

ReadResult open_bytes(const std::string& bytes, const OpenOptions& options) {
  return open_profiles({Scratch().write("input", bytes)}, options);
}

std::string folded_text(const Profile& profile, bool lines) {
  std::string text;
  write_folded(profile, {.lines = lines}, [&](std::string_view piece) { text += piece; });
  return text;
}

int64_t total_of(const Profile& profile) {
  int64_t total = 0;
  for (const Sample& sample : profile.samples) total += sample.weight;
  return total;
}

std::map<std::string, int64_t> self_by_name(const Profile& profile) {
  std::map<std::string, int64_t> self;
  for (const Sample& sample : profile.samples) {
    const std::vector<Frame>& frames = profile[profile[sample.stack].location].frames;
    self[frames.empty() ? "" : profile[profile[frames[0].function].name]] += sample.weight;
  }
  return self;
}

std::string recording_of(Profile profile) {
  std::string bytes;
  RecordingWriter([&](std::string_view more) { bytes += more; }).finish(profile);
  return bytes;
}

Profile known_profile() {
  ProfileBuilder builder;
  Profile& profile = builder.profile();
  profile.header = {.event = "cpu-clock", .period = kMillisecond, .start = 1'700'000'000 * kSecond};
  profile.duration = kSecond;
  const ProcessId process = profile.processes.add({40, builder.string("app")});
  const ThreadId first = profile.threads.add({process, 40, builder.string("main")});
  const ThreadId second = profile.threads.add({process, 41, builder.string("worker")});

  const auto at = [](const char* name, const char* file, uint32_t line, const char* included = "") {
    return SiteFrame{std::make_shared<SiteFunction>(SiteFunction{name, file, 1}), included, line};
  };
  uint64_t address = 0x1000;
  const auto add = [&](const std::vector<SiteFrames>& places, Sample sample) {
    for (SiteFrames frames : places) {
      frames[0].inlined = frames.size() > 1;
      const Location location =
          builder.to_location(frames, builder.module("/opt/app", "ab12"), address += 16);
      sample.stack = builder.stack(sample.stack, builder.location(location));
    }
    profile.samples.push_back(sample);
  };
  add({{at("main", "app.c", 5)}, {at("mix", "hash.h", 3), at("run", "app.c", 12)}},
      {.weight = 60, .thread = first});
  add({{at("main", "app.c", 5)}, {at("run", "app.c", 13)}}, {.weight = 25, .thread = first});
  add({{at("main", "app.c", 6)}, {at("run", "app.c", 14)}, {at("run", "app.c", 2, "table.inc")}},
      {.weight = 10, .thread = second, .task = builder.string("GET /")});
  add({{truncated_frame("stack copy full")}, {at("ns::f(int, char)", "", 0)}},
      {.weight = 5, .thread = first});
  return profile;
}

Packer& Packer::number(uint64_t value, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    bytes_ += static_cast<char>(value >> 8 * (order_ == std::endian::little ? i : size - 1 - i));
  }
  return *this;
}

Packer& Packer::text(std::string_view bytes) {
  bytes_ += bytes;
  return *this;
}

Packer& Packer::pad_to(size_t size) {
  bytes_.resize(size);
  return *this;
}

}  // namespace hotline::testing
