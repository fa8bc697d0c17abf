#pragma once

#include <map>
#include <memory>

#include "binary/symbolizer.h"
#include "formats/watcom/records.h"
#include "profile/builder.h"

namespace hotline::watcom {

// When a regular file was last changed; nothing for any other kind of file, which is never opened.
std::optional<time_t> time_stamp_of(std::string_view path);

// Takes run-time addresses back to images, overlays and, where an ELF image is at hand, source lines.
class ImageMap {
 public:
  // Images are looked for beside `sample_path` too.
  ImageMap(const SampleFile& file, std::string sample_path, ProfileBuilder& builder);

  LocationId location(FarAddress address, uint64_t tick);
  std::string_view main_program() const;

 private:
  struct Image {
    ImageLoad load;
    bool searched = false;
    std::shared_ptr<const ElfFile> elf;
    std::unique_ptr<Symbolizer> symbolizer;
  };
  struct Piece {
    size_t image;
    FarAddress linked;
  };

  void add_pairs(const AddressMap& pairs);
  void follow_overlays(const SampleFile& file);
  uint16_t overlay_at(uint16_t segment, uint64_t tick) const;
  Location resolve(FarAddress address, uint16_t overlay);
  Location resolve_in_image(Image& image, FarAddress linked, FarAddress address);
  Location unnamed(const Image* image, std::string_view place);
  void find_elf(Image& image);

  std::string sample_path_;
  ProfileBuilder& builder_;
  std::vector<Image> images_;
  size_t images_searched_ = 0;
  std::optional<size_t> main_image_;
  std::optional<uint16_t> real_mode_segment_;  // Where DOS loaded the main program.
  std::map<FarAddress, Piece> pieces_;         // By run-time address.
  // The section that a segment holds from a tick on; 0 for none.
  std::map<std::pair<uint16_t, uint64_t>, uint16_t> overlays_;
  std::map<std::pair<FarAddress, uint16_t>, LocationId> locations_;
};

}  // namespace hotline::watcom
