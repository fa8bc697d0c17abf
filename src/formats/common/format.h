#pragma once

#include <string>

#include "base/mapped_file.h"
#include "profile/recording.h"

namespace hotline {

struct Input {
  std::string path;
  MappedFile file;

  Bytes bytes() const { return file.bytes(); }
};

struct OpenOptions {
  std::string event;  // Which of a file's several events or sample types; empty for its default.
  // In a format that has only names, "mix (hash.c:12)" is a line of mix rather than a function.
  bool lines_from_names = false;
  // Without `event`: whether a reader fills Profile::measures even where that is much work.
  bool all_measures = true;
  WantedBodies bodies = "";
};

struct DumpOptions {
  OpenOptions open;
  bool quiet = false;    // Leave out the single samples.
  std::string function;  // Only this function's table.
};

// One row of the list in formats/open.cpp. Messages leave out the file's name, which callers add.
struct Format {
  std::string_view name;
  bool (*recognises)(Bytes bytes);
  ReadResult (*read)(const Input& input, const OpenOptions& options);
  // Prints to standard output, and throws at damage. Without it, `dump` prints what read() gives.
  void (*dump)(const Input& input, const DumpOptions& options) = nullptr;
};

// For a format that holds one event: throws if another was asked for.
void require_only_event(const Header& header, const OpenOptions& options);
// For one that may hold further measures: makes the one that was asked for the profile's own, or throws.
void choose_event(Profile& profile, const OpenOptions& options);

}  // namespace hotline
