#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/bytes.h"

// The records of an Open Watcom sample file, as bld/watcom/h/sample.h of open-watcom-v2 declares them.
// Text and bitmaps point into the file's bytes.

namespace hotline::watcom {

struct FarAddress {
  uint16_t segment = 0;
  uint32_t offset = 0;
  auto operator<=>(const FarAddress&) const = default;  // NOLINT(modernize-use-nullptr): misfires.
};

std::string to_text(FarAddress address);  // "001b:00401234"

enum class Kind : uint16_t {
  info,
  samples,
  mark,
  overlay_load,
  code_load,
  address_map,
  main_load,
  last,
  remap_section,
  call_graph,
};

struct Info {
  struct Machine {
    std::array<uint8_t, 5> system{};  // CPU, FPU, OS major, OS minor, OS kind.
    uint8_t architecture = 0;
  };
  struct Counter {
    uint32_t records = 0;
    uint32_t bytes = 0;
  };
  uint32_t period_microseconds = 0;
  std::optional<Machine> machine;  // From version 2.2.
  std::vector<Counter> counters;   // By kind.
};

struct Samples {
  uint16_t thread = 0;
  std::vector<FarAddress> addresses;
};

struct Label {
  FarAddress address;
  uint16_t thread = 0;
  std::string_view text;
};

struct OverlayLoad {
  uint16_t section = 0;
  bool by_return = false;
  FarAddress requester;
  Bytes loaded_sections;
};

struct ImageLoad {
  uint32_t time_stamp = 0;  // 0 if unknown.
  FarAddress overlay_table;
  std::string_view path;
};

struct AddressPair {
  FarAddress linked;
  FarAddress actual;
};
using AddressMap = std::vector<AddressPair>;

struct SectionMove {
  uint16_t section = 0;
  uint16_t segment = 0;
};
using SectionMoves = std::vector<SectionMove>;

// A change to a thread's stack, which carries over from one record to the next.
struct StackEdit {
  bool unknown = false;  // This sample has no stack.
  uint16_t pops = 0;
  std::vector<FarAddress> pushes;  // Outermost first.
};

struct CallGraph {
  uint16_t thread = 0;
  std::vector<StackEdit> edits;  // One for each sample of the record before.
};

struct Record {
  uint32_t tick = 0;
  uint16_t length = 0;
  Kind kind{};
  std::variant<std::monostate, Info, Samples, Label, OverlayLoad, ImageLoad, AddressMap, SectionMoves,
               CallGraph>
      body;
};

struct SampleFile {
  uint8_t minor_version = 0;
  std::vector<Record> records;  // Those before any damage.
  bool killed = false;          // The sampler never finished the file.
  std::string damage;
};

inline constexpr std::string_view kKilledNote =
    "the sampler was killed before it finished the file, so the samples in its last buffers are missing";

bool is_sample_file(Bytes bytes);
// Throws only for a version that is not 2.0 to 2.2, or a file past the size limit.
SampleFile parse_sample_file(Bytes bytes);

}  // namespace hotline::watcom
