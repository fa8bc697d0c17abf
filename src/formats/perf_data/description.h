#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "base/clock.h"
#include "formats/perf_data/record_stream.h"

namespace hotline::perf_data {

struct EventType {
  std::string name;
  perf_event_attr attributes{};
};

bool is_perf_data(Bytes bytes);

// What a file says about its records. In file mode that lies around them, and in pipe mode among them.
// See tools/perf/Documentation/perf.data-file-format.txt.
class Description {
 public:
  // Throws if not even the events can be read.
  explicit Description(const MappedFile& file);

  RecordStream records() const { return {file_, data_start_, data_end_, RecordStream::Compressed::expand}; }
  // Which of `events` one of the kernel's records belongs to; nothing if its id is not known.
  std::optional<size_t> event_of(const Record& record) const;

  bool is_pipe = false;
  bool is_unfinished = false;  // perf was killed before it wrote the size of the data and what follows it.
  std::vector<EventType> events;
  std::map<std::string, std::string> build_ids;  // By path.
  std::string architecture;
  std::string kernel_release;
  std::string perf_version;
  std::optional<Nanoseconds> wall_clock_offset;  // What makes a record's time a time since the epoch.
  std::string damage;                            // In what follows the records.

 private:
  void read_file_header(ByteReader header);
  void read_features(Bytes present);
  void read_pipe_records();
  void read_pipe_record(const Record& record);
  void read_feature(uint64_t feature, ByteReader reader);
  void read_event_names(ByteReader reader);
  void read_build_id(ByteReader& reader);
  void add_event(Bytes attributes, Bytes ids);

  const MappedFile& file_;
  uint64_t data_start_ = 0;
  uint64_t data_end_ = 0;
  uint64_t id_bytes_ = 0;
  bool is_part_of_folder_ = false;
  std::unordered_map<uint64_t, size_t> events_by_id_;
};

}  // namespace hotline::perf_data
