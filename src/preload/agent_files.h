#pragma once

#include <filesystem>
#include <optional>

#include "process/launch.h"

// Where the libraries are that a command is made to load.

namespace hotline {

// TMPDIR, or else /tmp.
std::filesystem::path temporary_parent();

// A new folder in `parent`, which goes when this does.
struct TemporaryFolder {
  TemporaryFolder(const std::filesystem::path& parent, const std::string& prefix);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path;
};

// Their folder: beside the program, or where they were unpacked if it is the packed file.
std::filesystem::path find_agents(const TemporaryFolder& temporary);

// Moves the files of `temporary` to a folder that outlasts us, for programs that the command starts later.
// Gives that folder, or `temporary` if someone else has taken its name. `build` tells their contents apart.
std::filesystem::path make_lasting(const TemporaryFolder& temporary, std::string_view kind, size_t build);

bool is_noexec(const std::filesystem::path& folder);
void refuse_noexec(const std::filesystem::path& folder);
bool anyone_can_enter(const std::filesystem::path& folder);
// A new file that the command can read, whichever user it has become.
void write_for_all(const std::string& path, std::string_view content);

void append_to(std::string& list, char separator, const std::string& item);
// AddressSanitizer would refuse to run after another library.
void allow_preloading(Launch& launch);

}  // namespace hotline
