#include "formats/watcom/images.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "formats/common/imported.h"

namespace hotline::watcom {
namespace {

constexpr uint16_t kFlatSegment = 1;
constexpr uint16_t kEndOfDosMemory = 0xa000;
constexpr uint32_t kParagraphSize = 16;

bool holds_code_at(const ElfFile& elf, ElfAddress address) {
  return std::ranges::any_of(elf.segments(), [&](const ElfSegment& segment) {
    return segment.executable && address - segment.address < segment.memory_size;
  });
}

}  // namespace

std::optional<time_t> time_stamp_of(std::string_view path) {
  const UniqueFd file = open_named_file(std::string(path));
  struct stat status {};
  return file && fstat(file.get(), &status) == 0 ? std::optional(status.st_mtime) : std::nullopt;
}

ImageMap::ImageMap(const SampleFile& file, std::string sample_path, ProfileBuilder& builder)
    : sample_path_(std::move(sample_path)), builder_(builder) {
  for (const Record& record : file.records) {
    if (record.kind == Kind::main_load && !main_image_) main_image_ = images_.size();
    if (const auto* load = std::get_if<ImageLoad>(&record.body)) images_.push_back({*load});
    if (const auto* pairs = std::get_if<AddressMap>(&record.body)) add_pairs(*pairs);
  }
  follow_overlays(file);
}

void ImageMap::add_pairs(const AddressMap& pairs) {
  if (images_.empty()) return;
  const size_t image = images_.size() - 1;
  for (const AddressPair& pair : pairs) {
    // On Linux a library that is loaded where it was linked is at 0 like the program, which must win.
    pieces_.try_emplace(pair.actual, Piece{image, pair.linked});
    if (image == main_image_ && pair.linked.segment == 0) real_mode_segment_ = pair.actual.segment;
  }
}

void ImageMap::follow_overlays(const SampleFile& file) {
  std::multimap<uint32_t, SectionMove> moves;  // Records are not in the order of their ticks.
  for (const Record& record : file.records) {
    if (const auto* list = std::get_if<SectionMoves>(&record.body)) {
      for (const SectionMove move : *list) moves.emplace(record.tick, move);
    }
  }
  std::map<uint16_t, uint16_t> segment_of_section;
  for (const auto& [tick, move] : moves) {
    const uint16_t earlier = std::exchange(segment_of_section[move.section], move.segment);
    if (overlay_at(earlier, tick) == move.section) overlays_[{earlier, tick}] = 0;
    if (move.segment != 0) overlays_[{move.segment, tick}] = move.section;
  }
}

uint16_t ImageMap::overlay_at(uint16_t segment, uint64_t tick) const {
  auto claim = overlays_.upper_bound({segment, tick});
  return claim != overlays_.begin() && (--claim)->first.first == segment ? claim->second : 0;
}

std::string_view ImageMap::main_program() const {
  return main_image_ ? file_name_in(images_[*main_image_].load.path) : "";
}

LocationId ImageMap::location(FarAddress address, uint64_t tick) {
  const uint16_t overlay = overlay_at(address.segment, tick);
  LocationId& id = locations_[{address, overlay}];
  if (id == LocationId::none) id = builder_.location(resolve(address, overlay));
  return id;
}

Location ImageMap::resolve(FarAddress address, uint16_t overlay) {
  const Image* main = main_image_ ? &images_[*main_image_] : nullptr;
  if (overlay != 0) return unnamed(main, fmt::format(" overlay {}+{:#x}", overlay, address.offset));

  auto piece = pieces_.upper_bound(address);
  if (piece != pieces_.begin() && (--piece)->first.segment == address.segment) {
    FarAddress linked = piece->second.linked;
    linked.offset += address.offset - piece->first.offset;
    return resolve_in_image(images_[piece->second.image], linked, address);
  }
  if (real_mode_segment_ && address.segment >= *real_mode_segment_ && address.segment < kEndOfDosMemory) {
    const uint32_t offset = (address.segment - *real_mode_segment_) * kParagraphSize + address.offset;
    return unnamed(main, fmt::format("+{:#x} at {}", offset, to_text(address)));
  }
  return unnamed(nullptr, to_text(address));
}

Location ImageMap::resolve_in_image(Image& image, FarAddress linked, FarAddress address) {
  if (!std::exchange(image.searched, true) && ++images_searched_ <= kMaxImportedBinaries) find_elf(image);
  if (!image.elf || linked.segment != kFlatSegment) {
    const std::string section =
        linked.segment > kFlatSegment ? fmt::format(" section {}", linked.segment) : "";
    return unnamed(&image, fmt::format("{}+{:#x} at {}", section, linked.offset, to_text(address)));
  }
  const ElfAddress place{linked.offset};
  if (!holds_code_at(*image.elf, place)) {
    builder_.note(
        "some samples lie in no image; the sampler does not say where a position-independent program was "
        "loaded");
    return unnamed(nullptr, to_text(address));
  }
  SiteFrames frames = image.symbolizer->lookup({&place, 1})[0];
  for (const std::string& note : image.symbolizer->notes()) builder_.note(note);
  if (frames.empty())
    frames = {unknown_frame(fmt::format("{}+{:#x}", file_name_in(image.load.path), raw(place)))};
  return builder_.to_location(frames, builder_.module(image.elf->path(), image.elf->build_id()), raw(place));
}

// `place` follows the image's name.
Location ImageMap::unnamed(const Image* image, std::string_view place) {
  const std::string_view path = image != nullptr ? image->load.path : "";
  return builder_.to_location(
      {unknown_frame(std::string(file_name_in(path).substr(0, NAME_MAX)).append(place))},
      builder_.module(path));
}

// There is no build id, only a time stamp, which copying changes. So an image with another stamp is
// taken only from where the user has put it: this machine's own libraries are likely to be other builds.
void ImageMap::find_elf(Image& image) {
  const std::filesystem::path recorded(image.load.path);
  const std::filesystem::path folder = std::filesystem::path(sample_path_).parent_path();
  const std::filesystem::path beside = folder / file_name_in(image.load.path);
  std::shared_ptr<const ElfFile> with_other_stamp;
  bool refused = false;
  for (const std::filesystem::path& path : {folder / recorded, beside, recorded}) {
    std::shared_ptr<const ElfFile> elf = open_named_elf(path);
    if (!elf) continue;
    if (image.load.time_stamp == 0 || std::abs(elf->file().status().st_mtime - image.load.time_stamp) <= 1) {
      image.elf = elf;
      break;
    }
    refused = true;
    if (!with_other_stamp && (recorded.is_relative() || path == beside)) with_other_stamp = elf;
  }
  if (!image.elf && with_other_stamp) {
    image.elf = with_other_stamp;
    builder_.note(
        fmt::format("{} has another time stamp than when it was sampled; if it was rebuilt since, its "
                    "names are wrong",
                    image.elf->path()));
  } else if (!image.elf && refused) {
    builder_.note(
        fmt::format("{} has another time stamp than when it was sampled, so it is not used; put the "
                    "sampled build beside the sample file",
                    image.load.path));
  }
  if (image.elf) image.symbolizer = std::make_unique<Symbolizer>(image.elf);
}

}  // namespace hotline::watcom
