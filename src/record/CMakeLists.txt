hotline_library(record format_frozen pipeline runtimes report absl::time)
