#include <zstd.h>

#include <algorithm>
#include <optional>
#include <protozero/pbf_writer.hpp>
#include <set>
#include <span>

#include "base/error.h"
#include "profile/measure.h"
#include "profile/recording/layout.h"

namespace hotline {
namespace {

using namespace recording;
using protozero::pbf_writer;

constexpr size_t kRowsInBatch = 8192;  // So that a batch of samples is decoded inside the CPU's cache.
constexpr size_t kChunkTarget = size_t{1} << 20;
constexpr uint32_t kYoungRows = 1024;  // Threads and processes are nearly always renamed as they start.
constexpr int kCompressionLevel = 3;   // Level 9 saves 6% of the bytes, in four times the time.

template <typename Row, typename Value>
void write_column(pbf_writer& batch, std::span<const Row> rows, uint32_t field, Value Row::*member,
                  Coding coding) {
  const Value usual = Row{}.*member;
  const auto is_usual = [&](const Row& row) { return row.*member == usual; };
  if (field != kFirstColumn && std::all_of(rows.begin(), rows.end(), is_usual)) return;
  protozero::packed_field_uint64 column(batch, field);
  ColumnCoder coder(coding, std::is_signed_v<Value>);
  for (const Row& row : rows) column.add_element(coder.encode(static_cast<uint64_t>(row.*member)));
}

template <typename Row>
void write_rows(pbf_writer& batch, std::span<const Row> rows) {
  for_each_column<Row>(
      [&](uint32_t field, auto member, Coding coding) { write_column(batch, rows, field, member, coding); });
  if constexpr (HasChildren<Row>) {
    const auto member = children_member(rows.data());
    std::remove_cvref_t<decltype(rows[0].*member)> children;
    {
      protozero::packed_field_uint64 counts(batch, kChildCounts);
      for (const Row& row : rows) {
        counts.add_element((row.*member).size());
        children.insert(children.end(), (row.*member).begin(), (row.*member).end());
      }
    }
    if (children.empty()) return;
    pbf_writer child_batch(batch, kChildren);
    write_rows(child_batch, std::span(std::as_const(children)));
  }
}

void write_rows(pbf_writer& batch, std::span<const std::string> rows) {
  for (const std::string& text : rows) batch.add_bytes(kFirstColumn, text);
}

// How many plain rows take about as much room as `row`.
template <typename Row>
size_t bulk_of(const Row& row) {
  if constexpr (std::is_same_v<Row, std::string>) return 1 + row.size() / 16;
  if constexpr (HasChildren<Row>) return 1 + (row.*children_member(&row)).size();
  return 1;
}

template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

struct RecordingWriter::State {
  Output output;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string plain;

  // What the file already holds.
  std::optional<Header> header_written;
  Outcome outcome_written;
  size_t strings = 1, modules = 1, functions = 1, locations = 1, stacks = 1, notes = 0;
  std::set<std::string> measures;
  Table<ProcessId, Process> processes;
  Table<ThreadId, Thread> threads;

  template <typename Fill>
  void add_record(RecordKind kind, Fill&& fill) {
    std::string content;
    pbf_writer record(content);
    fill(record);
    pbf_writer(plain).add_message(static_cast<uint32_t>(kind), content);
    if (plain.size() >= kChunkTarget) write_chunk();
  }

  template <typename Row>
  void add_batches(RecordKind kind, std::span<const Row> rows, const Measure* measure = nullptr) {
    // A measure is there even if it has no samples.
    for (bool is_new = measure != nullptr && measures.insert(measure->name).second;
         std::exchange(is_new, false) || !rows.empty();) {
      size_t count = 0;
      for (size_t bulk = 0; count < rows.size() && bulk < kRowsInBatch; ++count) bulk += bulk_of(rows[count]);
      add_record(kind, [&](pbf_writer& batch) {
        write_rows(batch, rows.first(count));
        if (measure == nullptr) return;
        batch.add_bytes(kMeasureName, measure->name);
        batch.add_bytes(kMeasureUnit, measure->unit);
      });
      rows = rows.subspan(count);
    }
  }

  template <typename Rows>
  void add_new(RecordKind kind, const Rows& rows, size_t& written) {
    add_batches(kind, std::span(rows.begin() + written, rows.end()));
    written = rows.size();
  }

  template <typename Id, typename Row>
  void add_new(RecordKind kind, const Table<Id, Row>& rows, Table<Id, Row>& written) {
    const std::span fresh(rows.begin() + written.size(), rows.end());
    add_batches(kind, fresh);
    for (const Row& row : fresh) written.add(row);
  }

  template <typename Row>
  void take(RecordKind kind, std::vector<Row>& rows, const Measure* measure = nullptr) {
    add_batches(kind, std::span<const Row>(rows), measure);
    rows.clear();
  }

  template <typename Id, typename Row>
  void add_replacement(RecordKind kind, const Table<Id, Row>& rows, Id id) {
    add_record(kind, [&](pbf_writer& batch) {
      write_rows(batch, std::span(&rows[id], 1));
      batch.add_uint32(kReplaces, index_of(id));
    });
  }

  template <typename Id, typename Row>
  void add_if_renamed(RecordKind kind, const Table<Id, Row>& rows, Table<Id, Row>& written, Id id) {
    if (id == Id::none || rows[id] == written[id]) return;
    written[id] = rows[id];
    add_replacement(kind, rows, id);
  }

  // Looking at every row would make a flush cost more with each process that has ever lived.
  void add_renames(const Profile& profile, uint32_t newest_rows) {
    const auto check_process = [&](ProcessId id) {
      add_if_renamed(RecordKind::processes, profile.processes, processes, id);
    };
    const auto check_thread = [&](ThreadId id) {
      add_if_renamed(RecordKind::threads, profile.threads, threads, id);
      check_process(threads[id].process);
    };
    for (uint32_t age = 1; age <= std::min(newest_rows, processes.size()); ++age) {
      check_process(ProcessId{processes.size() - age});
    }
    for (uint32_t age = 1; age <= std::min(newest_rows, threads.size()); ++age) {
      check_thread(ThreadId{threads.size() - age});
    }
    for (const Sample& sample : profile.samples) check_thread(sample.thread);
    for (const Measure& measure : profile.measures) {
      for (const Sample& sample : measure.samples) check_thread(sample.thread);
    }
  }

  void add_header(const Header& header) {
    if (std::exchange(header_written, header) == header) return;
    add_record(RecordKind::header, [&](pbf_writer& record) {
      record.add_bytes(kUnit, header.unit);
      record.add_bytes(kEvent, header.event);
      record.add_bytes(kCapture, header.capture);
      record.add_uint64(kPeriod, header.period);
      record.add_uint64(kStart, header.start);
      record.add_bool(kWall, header.wall);
      if (header.event_period != 0) record.add_uint64(kEventPeriod, whole_event_period(header));
    });
  }

  void add_outcome(const Outcome& outcome) {
    if (outcome == outcome_written) return;
    outcome_written = outcome;
    add_record(RecordKind::outcome, [&](pbf_writer& record) {
      const auto add_facts = [&](uint32_t field, const std::vector<Outcome::Fact>& facts) {
        for (const Outcome::Fact& fact : facts) {
          pbf_writer fields(record, field);
          fields.add_bytes(kFactName, fact.name);
          fields.add_bytes(kFactValue, fact.value);
        }
      };
      record.add_uint32(kEnd, index_of(outcome.end));
      record.add_uint32(kCode, outcome.code);
      add_facts(kUncounted, outcome.uncounted);
      add_facts(kSetting, outcome.settings);
    });
  }

  // Each row comes after the rows that it refers to, so the file may end after any record.
  void add_changes(Profile& profile, const Revisions& revisions, uint32_t rows_checked_for_renames) {
    add_header(profile.header);
    add_outcome(profile.outcome);
    add_new(RecordKind::notes, profile.notes, notes);
    add_record(RecordKind::progress, [&](pbf_writer& record) {
      record.add_uint64(kDuration, profile.duration);
      record.add_uint64(kCpuTime, profile.cpu_time);
    });
    add_new(RecordKind::strings, profile.strings, strings);
    add_new(RecordKind::modules, profile.modules, modules);
    add_new(RecordKind::functions, profile.functions, functions);
    add_new(RecordKind::locations, profile.locations, locations);
    add_new(RecordKind::stacks, profile.stacks, stacks);
    add_new(RecordKind::processes, profile.processes, processes);
    add_new(RecordKind::threads, profile.threads, threads);
    add_renames(profile, rows_checked_for_renames);
    take(RecordKind::code_events, profile.code_events);
    take(RecordKind::bodies, profile.bodies);
    for (const LocationId id : revisions.renamed)
      add_replacement(RecordKind::renamed_location, profile.locations, id);
    // Before their samples, so that no prefix of the file has both.
    add_batches(RecordKind::withdrawals, std::span(revisions.withdrawals));
    add_batches(RecordKind::drafts, std::span(revisions.drafts));
    take(RecordKind::samples, profile.samples);
    // A record of their own, which an earlier Hotline skips rather than adding bytes to samples.
    for (Measure& measure : profile.measures) take(RecordKind::measure, measure.samples, &measure);
    take(RecordKind::call_counts, profile.call_counts);
    take(RecordKind::marks, profile.marks);
    take(RecordKind::losses, profile.losses);
  }

  void write_chunk() {
    if (plain.empty()) return;
    if (plain.size() > kMaxChunkSize) fail("cannot record a name or a function of {} bytes", plain.size());
    std::string stored(ZSTD_compressBound(plain.size()), '\0');
    const size_t size = ZSTD_compressCCtx(compressor.get(), stored.data(), stored.size(), plain.data(),
                                          plain.size(), kCompressionLevel);
    if (ZSTD_isError(size)) fail("cannot compress the recording: {}", ZSTD_getErrorName(size));
    stored.resize(size);
    stored.resize(std::max(size, plain.size() / kMaxExpansion + 1));

    ChunkHead head{static_cast<uint32_t>(stored.size()), static_cast<uint32_t>(plain.size()),
                   checksum(as_bytes(stored))};
    head.own_checksum = head.expected_checksum();
    plain.clear();
    output(std::string(bytes_of(head)).append(stored));
  }
};

RecordingWriter::RecordingWriter(Output output) : state_(std::make_unique<State>()) {
  state_->output = std::move(output);
  state_->output(std::string(kMagic).append(bytes_of(kVersion)));
}

RecordingWriter::~RecordingWriter() = default;

void RecordingWriter::flush(Profile& profile, const Revisions& revisions) {
  state_->add_changes(profile, revisions, kYoungRows);
  state_->write_chunk();
}

void RecordingWriter::finish(Profile& profile, const Revisions& revisions) {
  state_->add_changes(profile, revisions, UINT32_MAX);
  state_->add_record(RecordKind::end, [](pbf_writer&) {});
  state_->write_chunk();
}

}  // namespace hotline
