#include <absl/strings/escaping.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <zstd.h>

#include <protozero/pbf_writer.hpp>
#include <random>

#include "base/error.h"
#include "profile/builder.h"
#include "profile/recording_layout.h"
#include "random_profile.h"

namespace hotline::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Recording {
  std::string bytes;
  RecordingWriter writer{[this](std::string_view more) { bytes += more; }};
};

std::string recorded(Profile profile) {
  Recording recording;
  recording.writer.finish(profile);
  return recording.bytes;
}

ReadResult read(std::string_view bytes) { return read_recording(as_bytes(bytes)); }

// A file of one chunk with the right checksums, whatever `records` holds.
std::string file_holding(const std::string& records, bool padded = true) {
  std::string stored(ZSTD_compressBound(records.size()), '\0');
  stored.resize(ZSTD_compress(stored.data(), stored.size(), records.data(), records.size(), 1));
  if (padded) stored.resize(std::max(stored.size(), records.size()));
  recording::ChunkHead head{static_cast<uint32_t>(stored.size()), static_cast<uint32_t>(records.size()),
                            recording::checksum(as_bytes(stored))};
  head.own_checksum = head.expected_checksum();
  return recorded({}).substr(0, 12) + std::string(reinterpret_cast<const char*>(&head), sizeof head) + stored;
}

std::string bytes_field(uint32_t field, const std::string& content) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_bytes(field, content);
  return bytes;
}

std::string record(RecordKind kind, const std::string& content) {
  return bytes_field(index_of(kind), content);
}

// Three chunks of ten samples each, and where each chunk ends.
std::pair<std::string, std::vector<size_t>> three_chunks() {
  Recording recording;
  Profile profile;
  std::vector<size_t> ends;
  for (int chunk = 0; chunk < 3; ++chunk) {
    profile.samples.resize(10);
    chunk < 2 ? recording.writer.flush(profile) : recording.writer.finish(profile);
    ends.push_back(recording.bytes.size());
  }
  return {recording.bytes, ends};
}

TEST(Recording, EveryFieldSurvivesHoweverItIsFlushed) {
  EXPECT_TRUE(rc::check([](const std::vector<uint64_t>& seeds, uint64_t last_seed) {
    Recording recording;
    Profile whole;
    Profile live;
    for (const uint64_t seed : seeds) {
      grow_at_random(whole, seed, 3);
      grow_at_random(live, seed, 3);
      recording.writer.flush(live);
      RC_ASSERT(live.samples.empty());
    }
    grow_at_random(whole, last_seed, 3);
    grow_at_random(live, last_seed, 3);
    recording.writer.finish(live);
    const ReadResult result = read(recording.bytes);
    RC_ASSERT(result.damage == "");
    RC_ASSERT(result.profile == whole);
  }));
}

TEST(Recording, OneLargeFlushSpansBatchesAndChunks) {
  Profile profile;
  grow_at_random(profile, 1, 40'000);
  profile.strings.add(std::string(3 << 20, 'x'));
  EXPECT_TRUE(read(recorded(profile)).profile == profile);
}

TEST(Recording, VeryRegularSamplesAreNotTakenForABomb) {
  Profile profile;
  profile.samples.resize(500'000);
  const ReadResult result = read(recorded(profile));
  EXPECT_EQ(result.damage, "");
  EXPECT_EQ(result.profile.samples.size(), 500'000);
}

TEST(Recording, AJitteredSampleTakesUnderFiveBytes) {
  ProfileBuilder builder;
  std::vector<StackId> stacks;
  for (int i = 0; i < 200; ++i) {
    stacks.push_back(
        builder.stack({}, builder.location({named_frame(std::to_string(i), FrameKind::native)})));
  }
  std::mt19937 random(1);
  Recording recording;
  for (Nanoseconds time = 0; time < 10 * kSecond; time += kMillisecond) {
    builder.profile().samples.push_back({.time = time + random() % 20'000, .stack = stacks[random() % 200]});
    if (time % kSecond == 0) recording.writer.flush(builder.profile());
  }
  recording.writer.finish(builder.profile());
  EXPECT_LT(recording.bytes.size(), 5 * 10'000);
}

TEST(Recording, RenamesReachTheFile) {
  Recording recording;
  Profile profile;
  const StringId name = profile.strings.add("worker");
  for (uint32_t id = 1; id <= 5000; ++id) profile.threads.add({profile.processes.add({.pid = id}), id});
  recording.writer.flush(profile);
  const ThreadId sampled{1}, idle{2}, young{5000};
  for (const ThreadId id : {sampled, idle, young}) {
    profile.threads[id].name = profile.processes[profile[id].process].program = name;
  }
  profile.samples.push_back({.thread = sampled});
  const size_t size_before = recording.bytes.size();
  recording.writer.flush(profile);
  EXPECT_LT(recording.bytes.size() - size_before, 200);

  const Profile so_far = read(recording.bytes).profile;
  for (const ThreadId id : {sampled, young}) {
    EXPECT_EQ(so_far[id].name, name);
    EXPECT_EQ(so_far[so_far[id].process].program, name);
  }
  recording.writer.finish(profile);
  const Profile whole = read(recording.bytes).profile;
  EXPECT_TRUE(whole.threads == profile.threads && whole.processes == profile.processes);
}

TEST(Recording, ACutAnywhereKeepsTheWholeChunksAndIsNoDamage) {
  const auto [bytes, ends] = three_chunks();
  for (size_t size = recording::kMagic.size(); size < bytes.size(); ++size) {
    const ReadResult result = read(std::string_view(bytes).substr(0, size));
    EXPECT_EQ(result.damage, "") << size;
    EXPECT_EQ(result.profile.samples.size(), 10 * ((size >= ends[0]) + (size >= ends[1]))) << size;
    EXPECT_THAT(result.profile.notes, ElementsAre(HasSubstr("lacks its end")));
  }
}

TEST(Recording, AFlippedBitAnywhereIsDamageAtItsChunk) {
  const auto [bytes, ends] = three_chunks();
  for (size_t bit = 12 * 8; bit < bytes.size() * 8; ++bit) {
    std::string damaged = bytes;
    damaged[bit / 8] ^= static_cast<char>(1 << bit % 8);
    const size_t whole_chunks = (bit / 8 >= ends[0]) + (bit / 8 >= ends[1]);
    const ReadResult result = read(damaged);
    EXPECT_THAT(result.damage,
                HasSubstr(fmt::format("offset {}:", whole_chunks ? ends[whole_chunks - 1] : 12)));
    EXPECT_EQ(result.profile.samples.size(), 10 * whole_chunks);
  }
}

TEST(Recording, DataAfterTheEndIsDamage) {
  EXPECT_THAT(read(recorded({}) + recorded({})).damage, HasSubstr("follows the end"));
}

TEST(Recording, IdsOfMissingRowsAreDamage) {
  const auto damage_after = [](auto spoil) {
    Profile profile;
    spoil(profile);
    return read(recorded(profile)).damage;
  };
  EXPECT_THAT(damage_after([](Profile& p) { p.samples.push_back({.stack = StackId{1}}); }),
              HasSubstr("refers to"));
  EXPECT_THAT(damage_after([](Profile& p) { p.modules.add({StringId{7}}); }), HasSubstr("refers to"));
  EXPECT_THAT(damage_after([](Profile& p) { p.locations.add({}); }), HasSubstr("no frames"));
  EXPECT_THAT(damage_after([](Profile& p) { p.stacks.add({}); }), HasSubstr("no location"));
  EXPECT_THAT(damage_after([](Profile& p) { p.stacks.add({StackId{1}}); }), HasSubstr("before its caller"));
  EXPECT_THAT(damage_after([](Profile& p) { p.samples.resize(2, {.weight = INT64_MAX}); }),
              HasSubstr("63 bits"));
}

TEST(Recording, ABombIsRefusedBeforeItIsUnpacked) {
  EXPECT_THAT(read(file_holding(std::string(8 << 20, '\1'), false)).damage, HasSubstr("past the limit"));
}

TEST(Recording, LaterRecordsColumnsAndValuesAreSkipped) {
  const std::string samples = bytes_field(1, {0, 0}) + bytes_field(6, {1, 9}) + bytes_field(40, "later");
  const ReadResult result = read(file_holding(
      record(RecordKind::header, bytes_field(30, "later") + bytes_field(1, "bytes")) +
      bytes_field(90, "later") + record(RecordKind::samples, samples) + record(RecordKind::end, "")));
  EXPECT_EQ(result.damage, "");
  EXPECT_EQ(result.profile.header.unit, "bytes");
  EXPECT_TRUE((result.profile.samples == std::vector<Sample>{{.state = ThreadState::waiting}, {}}));
}

TEST(Recording, ALaterVersionIsRefusedByName) {
  std::string bytes = recorded({});
  bytes[recording::kMagic.size()] = 2;
  EXPECT_THAT([&] { read(bytes); }, ::testing::ThrowsMessage<Error>(HasSubstr("version 2 recording")));
}

// Every later Hotline must open what version 1 wrote. Never regenerate these bytes.
TEST(Recording, Version1StillOpens) {
  const std::string bytes = absl::HexStringToBytes(
      "89484f544c494e4501000000dc020000f3020000524775e8d6be3c7428b52ffd60f301951600a6aeb148809c550729605bc3"
      "c759a5021212f600b65d03dcd8a20a1089695162a88c1550b7ea9494e429b693d94ef24331ade7b2b9134ff18a15752d2dcc"
      "9df7c9afb63fc0e537935ba69464a6009000a100b6bdb10d5f41c2cac2d0668c8fbbb38224fa1a23424a0053c7a4ae3612d9"
      "810467bdfdf61da7f6da7b629c29d86c9f8ecfd4ff5a7be6d95ac089a7ee5c0ac885586ef163220c77e6133d294adc919c29"
      "1519ba645948675b9aa3ac612318f4a675bd106710a0250a57586259b6c2ee84c8da61a5f34a43a60166fa30be90a1400014"
      "313d16c90db81ece2b89bb64a7f98181ce0e84932c1d2a3161845495a517111c729690030778baedaffdfda9bbfd4ccb596b"
      "bdff1dadd0edf7fb1fe5712f4020a64755199203df7c2112ab6a11b47c331c4a41bcfe4d09430341ce5adbddb6d1dbd9f8f4"
      "471bb511f80d6bba9871698bf242850d45e9cf518575d4f5ed6debf6d1f4ddfad9f644730a6cf4ef8f8974b4b0bab4013259"
      "f62c994ab2b6e858ea593285377a442306d2f7f373076ffe7df1e3dbb501ea2f4c47b5fa6c7189cae93f910a3a35f009cc97"
      "f3026cd4ed98c8b1e71d0d6d6d5f9eff09e1a06af498864741726cdc6ee0a01220671b19c6aad70cd29142c09a2ab27154bb"
      "3d9118a05692993217d9fc2130f4894800dbdbbe77fdbe7e531c618b225c78860b212ab7094633c8e35a495a8364432077e8"
      "f0d7d7599933cc236a45a4a594d3c69e0754b8ddbffaffa7ea97f088959aa50b0c19356bc8c548cb01b679de6defb9c614bc"
      "500289fa0db78c7a8a4ab6805040c22f1e9c1c39f26ab9a632aa2b5f51b1977cc015c34cf187cd0c9c2058904f9a2f17be35"
      "41b680e2aeb6dbde94a6a6d83ceabaa0a1a929368f3d7ebabec92b09974f936ff262224e7942901f9078aa24124de884c4f4"
      "23a727f65cdb60db73f6fdd6ed36e7ed8632a523d793d8aa1e934d8e92c0508fc9aaa22f2db3d4ddb3030cb7fd76dd6dedbe"
      "06020058243485211069");
  Profile expected;
  grow_at_random(expected, 5, 6);
  const ReadResult result = read(bytes);
  EXPECT_EQ(result.damage, "");
  EXPECT_TRUE(result.profile == expected);
}

}  // namespace
}  // namespace hotline::testing
