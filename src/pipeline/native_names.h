#pragma once

#include <list>

#include "binary/symbolizer.h"
#include "process/image.h"

namespace hotline {

// The addresses of one binary that a batch has brought, on their way to their names.
struct NamingJob {
  std::shared_ptr<const Image> image;
  std::vector<ElfAddress> addresses;
  std::vector<LocationId> locations;

  std::vector<SiteFrames> names;  // One for each address; none until they are looked up.
  std::vector<std::string> notes;
  std::string wanted_download;  // The build id of a file that would give better names.
};

// Looks up native addresses. A build's debug information is read once, however many copies of it run.
class NativeNames {
 public:
  explicit NativeNames(bool waits_for_downloads) : waits_for_downloads_(waits_for_downloads) {}

  void name(NamingJob& job);
  // Frees the debug information of binaries that have been closed.
  void trim();

 private:
  struct Loaded {
    std::shared_ptr<const ElfFile> elf;
    std::vector<std::weak_ptr<const Image>> images;  // Those that it names.
    std::unique_ptr<Symbolizer> symbolizer;
  };

  Symbolizer& symbolizer_of(const std::shared_ptr<const Image>& image);

  bool waits_for_downloads_;
  std::list<Loaded> loaded_;
};

}  // namespace hotline
