#include "formats/watcom/records.h"

#include <map>

#include "base/byte_reader.h"
#include "formats/common/imported.h"

namespace hotline::watcom {
namespace {

constexpr std::string_view kBanner = "WATCOM Profiler data file V";
constexpr size_t kBannerSize = 34;
constexpr size_t kTrailerSize = 8;
constexpr size_t kRecordHeadSize = 8;
constexpr size_t kMaxSampleFileSize = size_t{256} << 20;
constexpr uint16_t kSignature = 0xdeed;
constexpr uint16_t kReturnBit = 0x8000;
constexpr uint16_t kNoStack = 0xffff;

struct Layout {
  std::endian order = std::endian::little;
  int major = 0;
  int minor = 0;
  size_t first_record = kBannerSize;
  size_t records_end = 0;
  bool has_trailer = false;
};

std::optional<Layout> layout_from_trailer(Bytes bytes) {
  if (bytes.size() < kTrailerSize) return std::nullopt;
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    ByteReader trailer(bytes.last(kTrailerSize), order);
    if (trailer.u16() != kSignature) continue;
    return Layout{order, trailer.u8(), trailer.u8(), trailer.u32(), bytes.size() - kTrailerSize, true};
  }
  return std::nullopt;
}

// INFO comes first, and is under 256 bytes long, so its length shows the byte order.
Layout layout_from_banner(Bytes bytes) {
  const Bytes length = slice(bytes, kBannerSize + 4, 2);
  const Bytes version = slice(bytes, kBanner.size(), 3);
  if (version.empty()) fail("{}", damage_at(bytes.size(), "the file ends inside its banner"));
  return {.order = !length.empty() && length[0] < length[1] ? std::endian::big : std::endian::little,
          .major = version[0] - '0',
          .minor = version[2] - '0',
          .records_end = bytes.size()};
}

FarAddress read_address(ByteReader& body) {
  const uint32_t offset = body.u32();
  return {body.u16(), offset};
}

template <typename Read>
auto read_list(ByteReader& body, Read read_one) {
  std::vector<decltype(read_one())> list;
  while (!body.at_end()) list.push_back(read_one());
  return list;
}

Info read_info(ByteReader& body, bool has_machine) {
  Info info{.period_microseconds = body.u32()};
  if (has_machine) {
    const auto system = body.read<std::array<uint8_t, 5>>();
    body.skip(1);
    // Once a 16-bit number and now a byte, with no change of version; either way one byte is zero.
    const auto architecture = body.read<std::array<uint8_t, 2>>();
    info.machine = {system, architecture[0] != 0 ? architecture[0] : architecture[1]};
  }
  info.counters = read_list(body, [&] { return Info::Counter{body.u32(), body.u32()}; });
  return info;
}

OverlayLoad read_overlay_load(ByteReader& body) {
  const uint16_t request = body.u16();
  return {static_cast<uint16_t>(request & ~kReturnBit), (request & kReturnBit) != 0, read_address(body),
          body.rest()};
}

class RecordParser {
 public:
  explicit RecordParser(int minor_version) : minor_version_(minor_version) {}

  Record next(ByteReader& file) {
    if (file.remaining() < kRecordHeadSize) fail("the file ends inside a record's head");
    Record record{file.u32(), file.u16(), static_cast<Kind>(file.u16())};
    if (record.length < kRecordHeadSize)
      fail("a record's length of {} is less than its head's", record.length);
    if (record.length - kRecordHeadSize > file.remaining()) {
      fail("a record of {} bytes is cut short", record.length);
    }
    ByteReader body = file.sub_reader(record.length - kRecordHeadSize);
    try {
      read_body(record, body);
    } catch (const EndOfData&) {
      fail("the content of a record of kind {} does not fit its length of {}", index_of(record.kind),
           record.length);
    }
    return record;
  }

 private:
  void read_body(Record& record, ByteReader& body) {
    switch (record.kind) {
      case Kind::info:
        record.body = read_info(body, minor_version_ >= 2);
        break;
      case Kind::samples:
        record.body = Samples{body.u16(), read_list(body, [&] { return read_address(body); })};
        break;
      case Kind::mark:
        record.body = Label{read_address(body), body.u16(), body.c_string()};
        break;
      case Kind::overlay_load:
        record.body = read_overlay_load(body);
        break;
      case Kind::code_load:
      case Kind::main_load:
        record.body = ImageLoad{body.u32(), read_address(body), body.c_string()};
        break;
      case Kind::address_map:
        record.body = read_list(body, [&] { return AddressPair{read_address(body), read_address(body)}; });
        break;
      case Kind::remap_section:
        record.body = read_list(body, [&] { return SectionMove{body.u16(), body.u16()}; });
        break;
      case Kind::call_graph:
        record.body = read_call_graph(body);
        break;
      case Kind::last:
        break;
    }
  }

  CallGraph read_call_graph(ByteReader& body) {
    CallGraph graph{body.u16()};
    size_t& depth = depths_[graph.thread];
    for (uint16_t count = body.u16(); count > 0; --count) {
      StackEdit& edit = graph.edits.emplace_back();
      const uint16_t pops = body.u16();
      const uint16_t pushes = body.u16();
      edit.unknown = pops == kNoStack && pushes == kNoStack;
      if (edit.unknown) continue;
      edit.pops = pops;
      for (uint16_t i = 0; i < pushes; ++i) edit.pushes.push_back(read_address(body));
      std::ranges::reverse(edit.pushes);
      depth += pushes - std::min<size_t>(pops, depth);
      check_stack_depth(depth);
    }
    return graph;
  }

  int minor_version_;
  std::map<uint16_t, size_t> depths_;
};

// The sampler fills in INFO last of all.
bool was_never_finished(const std::vector<Record>& records) {
  const Info* info = records.empty() ? nullptr : std::get_if<Info>(&records[0].body);
  return info != nullptr && records[0].tick == 0 &&
         std::ranges::all_of(info->counters, [](Info::Counter counter) { return counter.records == 0; });
}

}  // namespace

std::string to_text(FarAddress address) {
  return fmt::format("{:04x}:{:08x}", address.segment, address.offset);
}

bool is_sample_file(Bytes bytes) {
  if (as_text(bytes).starts_with(kBanner)) return true;
  const std::optional<Layout> layout = layout_from_trailer(bytes);
  return layout && layout->major == 2 && layout->first_record < layout->records_end;
}

SampleFile parse_sample_file(Bytes bytes) {
  if (bytes.size() > kMaxSampleFileSize) fail("a sample file is limited to {} MiB", kMaxSampleFileSize >> 20);
  const std::optional<Layout> trailer = layout_from_trailer(bytes);
  const Layout layout = trailer ? *trailer : layout_from_banner(bytes);
  if (layout.major != 2 || layout.minor < 0 || layout.minor > 2) {
    fail("this sample file has version {}.{}, and Hotline reads 2.0 to 2.2", layout.major, layout.minor);
  }
  SampleFile file{static_cast<uint8_t>(layout.minor)};
  ByteReader reader(bytes.first(layout.records_end), layout.order);
  RecordParser parser(layout.minor);
  uint64_t offset = layout.records_end;
  try {
    if (layout.first_record > reader.remaining()) fail("the first record would lie past the end of the file");
    reader.skip(layout.first_record);
    const auto saw_last = [&] { return !file.records.empty() && file.records.back().kind == Kind::last; };
    for (offset = reader.offset(); !saw_last() && !reader.at_end(); offset = reader.offset()) {
      file.records.push_back(parser.next(reader));
    }
    file.killed = !layout.has_trailer && was_never_finished(file.records);
    if (file.killed) return file;
    if (!saw_last()) fail("the file is cut short: it has no LAST record");
    if (!layout.has_trailer) fail("the trailer is missing, or its signature is wrong");
    if (!reader.at_end()) {
      fail("{} bytes follow the LAST record, as if two files were joined; only the first is read",
           reader.remaining());
    }
  } catch (const Error& error) {
    file.damage = damage_at(offset, error.what());
  }
  return file;
}

}  // namespace hotline::watcom
