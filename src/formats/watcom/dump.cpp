#include "formats/watcom/dump.h"

#include <fmt/format.h>

#include <ctime>

#include "base/text.h"
#include "formats/watcom/images.h"

namespace hotline::watcom {
namespace {

constexpr std::array kKindNames{"INFO:",     "SAMPLES:",   "MARK:", "OVL_LOAD:",      "CODE_LOAD:",
                                "ADDR_MAP:", "MAIN_LOAD:", "LAST:", "REMAP_SECTION:", "CALLGRAPH:"};

const char* kind_name(size_t kind) { return kind < kKindNames.size() ? kKindNames[kind] : "** UNKNOWN **"; }

void print_time_stamp(std::string_view what, time_t stamp) {
  std::array<char, 32> text{};
  fmt::print("  {} {:x} -> {}", what, stamp, ctime_r(&stamp, text.data()) != nullptr ? text.data() : "?\n");
}

class BodyPrinter {
 public:
  explicit BodyPrinter(bool quiet) : quiet_(quiet) {}

  void operator()(std::monostate /*nothing*/) {}

  void operator()(const Info& info) {
    fmt::print("  timer rate {} ms\n", info.period_microseconds / 1000.0);
    if (info.machine) {
      const auto [cpu, fpu, major, minor, os] = info.machine->system;
      fmt::print("  cpu={}, fpu={}, os_maj={}, os_min={}, os={}, arch={}\n", cpu, fpu, major, minor, os,
                 info.machine->architecture);
    }
    for (size_t kind = 0; kind < info.counters.size(); ++kind) {
      fmt::print("    {} number {} size {}\n", kind_name(kind), info.counters[kind].records,
                 info.counters[kind].bytes);
    }
  }

  void operator()(const Samples& samples) {
    if (!start_list(samples.thread, samples.addresses.size())) return;
    for (const FarAddress address : samples.addresses) fmt::print("  - {}\n", to_text(address));
  }

  void operator()(const Label& mark) {
    fmt::print("  thread {} - {}  \"{}\"\n", mark.thread, to_text(mark.address), printable(mark.text));
  }

  void operator()(const OverlayLoad& load) {
    fmt::print("  section {}{}\n    - requesting address = {}\n    - loaded overlay sections = {:02x}\n",
               load.section, load.by_return ? " (RETURN)" : "", to_text(load.requester),
               fmt::join(load.loaded_sections, ""));
  }

  void operator()(const ImageLoad& load) {
    fmt::print("  name = \"{}\"\n  overlay table = {}\n", printable(load.path), to_text(load.overlay_table));
    print_time_stamp("time stamp", load.time_stamp);
    if (const auto actual = time_stamp_of(load.path)) print_time_stamp("actual time stamp", *actual);
  }

  void operator()(const AddressMap& pairs) {
    for (const AddressPair& pair : pairs)
      fmt::print("  - {} -> {}\n", to_text(pair.linked), to_text(pair.actual));
  }

  void operator()(const SectionMoves& moves) {
    for (const SectionMove move : moves) fmt::print("  - {:04x} -> {:04x}\n", move.section, move.segment);
  }

  void operator()(const CallGraph& graph) {
    if (!start_list(graph.thread, graph.edits.size())) return;
    size_t& depth = depths_[graph.thread];
    for (const StackEdit& edit : graph.edits) {
      std::string line = edit.unknown ? "** Unknown callgraph info" : "";
      if (edit.pops > depth) line = "\n** Error: stack exhausted!\n\n";
      depth -= std::min<size_t>(edit.pops, depth);
      for (size_t kept = 0; kept < depth && !edit.unknown; ++kept) line += " -  ";
      for (const FarAddress address : edit.pushes) line.append(to_text(address)).append("    ");
      depth += edit.pushes.size();
      fmt::print("{}\n", line);
    }
  }

 private:
  // Whether to go on with the list's entries.
  bool start_list(uint16_t thread, size_t count) const {
    fmt::print("  thread id {}  #samples {}\n{}", thread, count,
               quiet_ ? "    ....\n    ....\n    ....\n" : "");
    return !quiet_;
  }

  bool quiet_;
  std::map<uint16_t, size_t> depths_;
};

}  // namespace

void print_records(const SampleFile& file, bool quiet) {
  fmt::print("Sample file version: 2.{}\n", file.minor_version);
  BodyPrinter print_body(quiet);
  for (const Record& record : file.records) {
    fmt::print("{}  tick {} length {}\n", kind_name(index_of(record.kind)), record.tick, record.length);
    std::visit(print_body, record.body);
  }
}

}  // namespace hotline::watcom
