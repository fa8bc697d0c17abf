#pragma once

#include "record/recorder.h"
#include "record/recording_files.h"

namespace hotline {

// `hotline record`: records, prints the hottest lines, and gives the exit status.
int record_to_files(const RecorderOptions& options, RecordingFiles::Options files,
                    const std::function<void(const Profile&)>& on_interval);

}  // namespace hotline
