#pragma once

#include <optional>
#include <string>

#include "base/mapped_file.h"

// Debug files from the servers in $DEBUGINFOD_URLS. What is learned of the servers holds for the whole run,
// and any thread may call these.

namespace hotline::downloads {

// What an earlier fetch(), of this run or another, has left in debuginfod's cache.
std::optional<MappedFile> cached(const std::string& build_id);
// False without servers, once they are given up, and for what was asked for already.
bool is_worth_asking(const std::string& build_id);
// Waits for the file to reach the cache. `name` is its binary's. Gives a note if this ends all downloads,
// because the servers were silent or cancel() was called.
std::string fetch(const std::string& build_id, const std::string& name);
// As fetch(), for a command that does nothing else meanwhile: shows its progress, and takes Ctrl-C.
std::string fetch_in_foreground(const std::string& build_id, const std::string& name);

struct Progress {
  std::string announcement;  // The same throughout one download.
  std::string amount;
};
// Nothing unless a download has been going on for long enough to be worth a word.
std::optional<Progress> progress();
// Ends the download under way within a second, and all later ones. False if none was under way.
bool cancel();

}  // namespace hotline::downloads
