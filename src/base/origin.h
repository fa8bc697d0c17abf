#pragma once

#include <string>

// Tells a recording that this user made here from one that came from elsewhere. Neither a file's content
// nor its owner can do that, since a download is the user's own file with a stranger's content. The mark
// is an extended attribute that holds the file's inode, birth time, modification time and size: copies
// lack it or do not fit it, overwriting the file spoils it, and nobody elsewhere can know what to forge.

namespace hotline {

// Call after each write. Does nothing where the file system has no extended attributes.
void mark_recorded_here(int fd);
bool was_recorded_here(const std::string& path);

}  // namespace hotline
