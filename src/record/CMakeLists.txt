hotline_library(record base profile capture unwind runtimes report absl::time)
