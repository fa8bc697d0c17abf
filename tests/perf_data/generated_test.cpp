#include <gmock/gmock.h>
#include <linux/perf_event.h>
#include <rapidcheck.h>
#include <zstd.h>

#include "base/error.h"
#include "formats/perf_data/perf_data.h"
#include "formats/perf_data/record_stream.h"
#include "support/bytes_of.h"
#include "support/run.h"
#include "support/scratch.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

std::string perf_record(uint32_t type, const std::string& body) {
  return bytes_of(perf_event_header{type, PERF_RECORD_MISC_USER, static_cast<uint16_t>(8 + body.size())}) +
         body;
}

std::string pipe_header() {
  perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE, .size = sizeof attributes};
  attributes.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  attributes.sample_id_all = 1;
  return "PERFILE2" + bytes_of(uint64_t{16}) +
         perf_record(perf_data::kAttributesRecord, bytes_of(attributes));
}

std::string sample_at(uint64_t time) {
  return perf_record(PERF_RECORD_SAMPLE, bytes_of(uint64_t{0x1100}, 7, 7, time));
}

std::string mapping_at(uint64_t time, std::string path) {
  path.resize(32);
  return perf_record(PERF_RECORD_MMAP, bytes_of(7, 7, uint64_t{0x1000}, uint64_t{0x1000}, uint64_t{0}) +
                                           path + bytes_of(7, 7, time));
}

std::string compressed(const std::string& records, size_t piece_size) {
  std::string stream(ZSTD_compressBound(records.size()), '\0');
  stream.resize(ZSTD_compress(stream.data(), stream.size(), records.data(), records.size(), 1));
  std::string pieces;
  for (size_t at = 0; at < stream.size(); at += piece_size) {
    pieces += perf_record(perf_data::kCompressedRecord, stream.substr(at, piece_size));
  }
  return pieces;
}

ReadResult read_bytes(const std::string& bytes) {
  return kPerfDataFormat.read({"test", MappedFile::from_bytes(bytes)}, {});
}

std::vector<std::string> sampled_modules(const Profile& profile) {
  std::vector<std::string> paths;
  paths.reserve(profile.samples.size());
  for (const Sample& sample : profile.samples) {
    paths.push_back(profile[profile[profile[profile[sample.stack].location].module].path]);
  }
  return paths;
}

TEST(PerfData, RecordsOfSeveralCpusAreReadInOrderOfTime) {
  const std::string round = perf_record(perf_data::kFinishedRoundRecord, "");
  const ReadResult read = read_bytes(pipe_header() + mapping_at(1, "/first") + sample_at(40) + sample_at(20) +
                                     round + mapping_at(30, "/second") + round);
  EXPECT_THAT(sampled_modules(read.profile), ::testing::ElementsAre("/first", "/second"));
  EXPECT_EQ(read.profile.duration, 20);
}

TEST(PerfData, LocalFileWithTheSamePathIsNotTakenForTheRecordedOne) {
  const ReadResult read = read_bytes(pipe_header() + mapping_at(1, "/bin/sh") + sample_at(2));
  EXPECT_THAT(read.profile.notes, ::testing::Contains(HasSubstr("no build id was recorded for it")));
}

TEST(PerfData, CompressionChangesNothingWhereverRecordsAreSplit) {
  EXPECT_TRUE(rc::check([](const std::vector<uint16_t>& times, uint8_t piece_size) {
    std::string records;
    for (const uint16_t time : times) records += sample_at(time + 1);
    const ReadResult plain = read_bytes(pipe_header() + records);
    const ReadResult expanded = read_bytes(pipe_header() + compressed(records, piece_size + 1));
    RC_ASSERT(plain.profile.samples.size() == times.size());
    RC_ASSERT(expanded.damage.empty());
    RC_ASSERT(static_cast<bool>(expanded.profile == plain.profile));
  }));
}

TEST(PerfData, CutFileGivesWhatPrecedesTheCutAndStatus1) {
  const Scratch scratch;
  const std::string whole = pipe_header() + sample_at(1) + sample_at(2);
  const std::string path = scratch.write("cut", whole + sample_at(3).substr(0, 20));
  const std::string message = fmt::format("damaged at offset {}: the file is cut short", whole.size());
  const Result report = run_hotline({"export", path, "--format", "folded"});
  EXPECT_THAT(report.out, ::testing::EndsWith(" 2\n"));
  const Result dump = run_hotline({"dump", path});
  EXPECT_THAT(dump.out,
              ::testing::EndsWith("time=0.000000002 event=\"cpu-clock\" pid=7 tid=7 period=0 user=0x1100\n"));
  for (const Result& result : {report, dump}) {
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

TEST(PerfData, ShortRecordIsDamage) {
  const ReadResult read =
      read_bytes(pipe_header() + sample_at(1) + perf_record(PERF_RECORD_SAMPLE, "short") + sample_at(2));
  EXPECT_EQ(read.profile.samples.size(), 1);
  EXPECT_THAT(read.damage, HasSubstr(fmt::format("offset {}", pipe_header().size() + sample_at(1).size())));
}

TEST(PerfData, NothingAfterADamagedRecordIsNamedWithoutWhatLayBetween) {
  const std::string round = perf_record(perf_data::kFinishedRoundRecord, "");
  const std::string cut_mapping = perf_record(PERF_RECORD_MMAP, bytes_of(7, 7, uint64_t{3}));
  const ReadResult read = read_bytes(pipe_header() + mapping_at(1, "/first") + sample_at(2) + cut_mapping +
                                     mapping_at(4, "/second") + round + sample_at(5) + round);
  EXPECT_THAT(sampled_modules(read.profile), ::testing::ElementsAre("/first"));
  EXPECT_THAT(read.damage, HasSubstr("damaged at offset"));
}

TEST(PerfData, DecompressionBombsAreRefused) {
  std::string samples;
  for (int i = 0; i < 200'000; ++i) samples += sample_at(1);
  EXPECT_THAT(read_bytes(pipe_header() + compressed(samples, 60'000)).damage,
              HasSubstr("more records than is credible"));
  std::string padding;
  for (int i = 0; i < 3000; ++i) padding += perf_record(200, std::string(65'000, '\0'));
  EXPECT_THAT(read_bytes(pipe_header() + compressed(padding, 60'000)).damage,
              HasSubstr("which is not credible"));
}

TEST(PerfData, BigEndianFileIsRefusedByName) {
  EXPECT_THAT([] { read_bytes("2ELIFREP" + std::string(100, '\0')); },
              ::testing::ThrowsMessage<Error>(HasSubstr("big-endian")));
}

}  // namespace
}  // namespace hotline::testing
