#include <absl/strings/escaping.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <zstd.h>

#include <protozero/pbf_writer.hpp>
#include <random>

#include "base/error.h"
#include "profile/builder.h"
#include "profile/recording/layout.h"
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

TEST(Recording, OnlyTheWantedBodiesAndTheirStringsAreRead) {
  Recording recording;
  ProfileBuilder builder;
  for (const std::string name : {"Cart.total", "Shop.open"}) {
    const FunctionId function = builder.function(Function{.name = builder.string(name)});
    builder.profile().bodies.push_back({function, {{.operands = builder.string("operand of " + name)}}});
    recording.writer.flush(builder.profile());
  }
  const auto strings_for = [&](const WantedBodies& bodies, size_t count) {
    const Profile profile = read_recording(as_bytes(recording.bytes), {}, bodies).profile;
    EXPECT_EQ(profile.bodies.size(), count);
    return std::vector(profile.strings.begin() + 1, profile.strings.end());
  };
  EXPECT_THAT(strings_for(std::nullopt, 0), ElementsAre("Cart.total", "", "Shop.open", ""));
  EXPECT_THAT(strings_for("open", 1), ElementsAre("Cart.total", "", "Shop.open", "operand of Shop.open"));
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
  stacks.reserve(200);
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

TEST(Recording, IsOneBeforeItsFirstFlush) {
  const Recording recording;
  ASSERT_TRUE(is_recording(as_bytes(recording.bytes)));
  EXPECT_EQ(read(recording.bytes).damage, "");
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
      "89484f544c494e4501000000dc020000f30200009f77346ce054c7d728b52ffd60f301951600d6adaf49805e55072943d965"
      "aeab287272e0df31947415157e91c6fe37b1022a7cfbaa872a3044a0e0597c307032f98ec1b0ef9dc54ec760b70641045939"
      "82176bccb2dd072abb91dc52a62403a40090009e00ae67fa0a925512439b313ef2cdca71f86b8c1035014819939c5e24b203"
      "494e9b1d5ffc7abdf9e654eb3d61763d7d9dae8ff3bde986b5048238f6f651402eb8768b20135bb5749fc84969d68ee848a9"
      "c8e07c6d21be67ab4e53a68b60d41bb7e542a441849626546171edd78acb1322b90369c34a43868186fa28be909120001431"
      "3916cb0db59cde2d89bc8427fa61c1ce0d44f0b51695903022aacad38b080e7b47d801b16dc0a7a5f08e57f78b77ec1de357"
      "2bb87fc68eb1eaf35e7842d087aa322487bef9321c52c9202875301c4a4338df4d0943e340cfbdd7ddafabb4d475fa587575"
      "36602794d95cc5a52dcdfcb45514c5710e2abdc3b6f866bf7fb1bae2bf9ffa4dd59d421f61fc58fb7694565ddaf0983c7f9e"
      "5025c92d3a967e9e50e08ddcd04881157f8ab7f7688f3d6bac69f95effbb2ddb540b74c5056aaff849542fe83c272dddde0a"
      "f491fb6bdfebdf3c1afc5ecf3e7847547baa916312fe82e8d8a0ddc04105a7e7fa310c32171dd2b13eb09232b2f193d1b04f"
      "0c4f9964a64c3e46719196ea44046786afe7dc62cf9fd71c608b224c3dc3051195dc0423dae391ad24ad39b219b03b74c0f9"
      "5b58993350a38af42995f6eafab7800ad91db78f315ed92ce011249bc509860c9b14722906d771ef7e73daba12bc680281da"
      "09af8e7e884aae784f42c02f1e9cfcfe58f56cd7d75495ce88985b3a60c630430c623323a7a735049426cb85ae45b02da0c8"
      "ed75bf79b575411353438c1a7b043971135612265013dc84c5349ce274603b2081a7964831601089e9c75e53fd5bb6e1faf7"
      "5cfc34f79f3dee267c2919994f5c2d6b5c36f92581c11a975446595a60ebfddf0d30647f5afe9ff97fcb0605005824601011"
      "97acdc6cb104ec5a6a0a");
  Profile expected;
  grow_as_first_released(expected, 5, 6);
  const ReadResult result = read(bytes);
  EXPECT_EQ(result.damage, "");
  EXPECT_TRUE(result.profile == expected);
}

// The bytes above pin where each number goes, and these what it means. They are spelled from docs/format.md,
// with none of the code's constants, and use what a random profile lacks: missing columns and a rename.
TEST(Recording, Version1KeepsItsMeanings) {
  const auto field = bytes_field;
  const std::string frames = field(1, std::string(10, 1)) + field(4, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
  const ReadResult result = read(file_holding(
      field(2, field(1, "worker")) +  // A string.
      field(4,
            field(1, std::string(7, 0)) + field(5, {0, 1, 2, 3, 4, 5, 6})) +  // A function of each runtime.
      field(5, field(1, {0}) + field(100, {10}) + field(101, frames)) +       // A frame of each kind.
      field(6, field(1, {0, 1}) + field(2, {1, 0})) +                         // Two stacks.
      field(8, field(1, {0}) + field(2, {14})) +                              // A thread,
      field(8, field(1, {0}) + field(2, {14}) + field(3, {1}) + "\xb0\x06\x01") +  // which is renamed.
      field(9, field(1, {2, 65}) + field(2, {20, 1}) + field(6, {0, 1})) +
      field(17, "")));
  ASSERT_EQ(result.damage, "");
  const Profile& profile = result.profile;

  std::vector<RuntimeKind> runtimes;
  for (uint32_t id = 1; id < profile.functions.size(); ++id)
    runtimes.push_back(profile[FunctionId{id}].runtime);
  EXPECT_THAT(runtimes,
              ElementsAre(RuntimeKind::none, RuntimeKind::native, RuntimeKind::kernel, RuntimeKind::java,
                          RuntimeKind::php, RuntimeKind::erlang, RuntimeKind::jit));
  std::vector<Frame> expected_frames;
  using enum FrameKind;
  for (const FrameKind kind :
       {native, interpreted, c1, c2, jit, builtin, stub, activity, unknown, truncated}) {
    expected_frames.push_back({.function = FunctionId{1}, .kind = kind, .bytecode_index = -1});
  }
  EXPECT_TRUE(profile[LocationId{1}].frames == expected_frames);
  EXPECT_TRUE((profile[StackId{2}] == Stack{StackId{1}, LocationId{1}}));
  EXPECT_TRUE((profile.threads.size() == 2 && profile[ThreadId{1}] == Thread{.tid = 7, .name = StringId{1}}));
  EXPECT_TRUE(
      (profile.samples ==
       std::vector<Sample>{{.time = 10, .weight = 1, .stack = StackId{2}, .state = ThreadState::running},
                           {.time = 9, .weight = 1, .stack = StackId{1}, .state = ThreadState::waiting}}));
}

}  // namespace
}  // namespace hotline::testing
