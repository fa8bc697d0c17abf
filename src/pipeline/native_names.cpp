#include "pipeline/native_names.h"

#include <fmt/core.h>

#include "base/text.h"
#include "binary/downloads.h"
#include "binary/unwind_index.h"
#include "process/same_bytes.h"

namespace hotline {
namespace {

// The offset is the function's start where that is known, so that its samples stay together.
SiteFrames module_and_offset(const Image& image, ElfAddress address) {
  const auto bounds = image.is_readable() ? unwind_entry_bounds(*image.elf, address) : std::nullopt;
  return {
      unknown_frame(fmt::format("{}+{:#x}", base_name(image.path), raw(bounds ? bounds->address : address)),
                    RuntimeKind::native)};
}

bool has_debug_file(const Image& image) {
  return find_debug_file(*image.elf, image.file_opener()) != nullptr;
}

}  // namespace

Symbolizer& NativeNames::symbolizer_of(const std::shared_ptr<const Image>& image) {
  const auto names_it = [&](const Loaded& each) {
    return std::ranges::any_of(each.images, [&](const auto& known) { return known.lock() == image; });
  };
  const auto can_name_it = [&](const Loaded& each) {
    // Only this copy may have its debug file beside it.
    return is_same_build(*each.elf, *image->elf) && !each.elf->file().changed() &&
           (each.symbolizer->has_debug_info() || !has_debug_file(*image)) &&
           has_same_bytes(each.elf->file(), image->elf->file());
  };
  auto found = std::ranges::find_if(
      loaded_, [&](const Loaded& each) { return names_it(each) && !each.elf->file().changed(); });
  if (found == loaded_.end()) {
    found = std::ranges::find_if(loaded_, can_name_it);
    if (found == loaded_.end()) found = loaded_.insert(found, {.elf = image->elf});
    found->images.push_back(image);
  }
  const std::string wanted = found->symbolizer ? found->symbolizer->wanted_download() : "";
  if (!found->symbolizer || (!wanted.empty() && !downloads::is_worth_asking(wanted)))
    found->symbolizer = std::make_unique<Symbolizer>(found->elf, image->file_opener(), waits_for_downloads_);
  return *found->symbolizer;
}

void NativeNames::name(NamingJob& job) {
  const Image& image = *job.image;
  job.wanted_download.clear();
  if (image.is_readable()) {
    Symbolizer& symbolizer = symbolizer_of(job.image);
    job.names = symbolizer.lookup(job.addresses);
    job.wanted_download = symbolizer.wanted_download();
    // Until then it is not known what is missing.
    if (job.wanted_download.empty())
      job.notes.insert(job.notes.end(), symbolizer.notes().begin(), symbolizer.notes().end());
  }
  if (!image.is_readable()) {
    job.notes.push_back(
        fmt::format("code in {} has no names: {}", image.path,
                    image.elf ? "the file was overwritten while it was in use" : image.why_missing));
    job.names.assign(job.addresses.size(), {});
  }
  for (size_t i = 0; i < job.names.size(); ++i) {
    if (job.names[i].empty()) job.names[i] = module_and_offset(image, job.addresses[i]);
  }
}

void NativeNames::trim() {
  for (Loaded& each : loaded_) std::erase_if(each.images, [](const auto& image) { return image.expired(); });
  loaded_.remove_if([](const Loaded& each) { return each.images.empty(); });
}

}  // namespace hotline
