#pragma once

#include <memory>
#include <span>

#include "binary/debug_files.h"
#include "profile/site.h"

namespace hotline {

// Names the addresses of one binary, from the best source that can be shown to belong to it.
// Damaged debug information costs names, never an exception. For one thread at a time.
class Symbolizer {
 public:
  // Debug files are looked for through `open_beside`, then by build id on this machine. Nothing is read
  // until the first lookup().
  explicit Symbolizer(std::shared_ptr<const ElfFile> elf, FileOpener open_beside = {},
                      bool waits_for_downloads = true);
  ~Symbolizer();

  // For each address its function and those that it is inlined into; empty where nothing names it.
  std::vector<SiteFrames> lookup(std::span<const ElfAddress> addresses);
  // The start and size of the symbol that covers `address`.
  std::optional<ElfSymbol> symbol_at(ElfAddress address);

  // What went wrong so far that a user could put right, such as a debug file of another build.
  const std::vector<std::string>& notes() const;
  // See DebugFiles.
  const std::string& wanted_download() const;
  // Whether its debug information was found. False before the first lookup().
  bool has_debug_info() const;
  // Whether one of the notes tells of damage.
  bool found_damage() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hotline
