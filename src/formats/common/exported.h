#pragma once

#include "profile/profile.h"

// What the writers of other tools' files share.

namespace hotline {

// The script, main class or executable of the process with the most weight. Empty if that is not known.
const std::string& program_name(const Profile& profile);

}  // namespace hotline
