hotline_library(record format_frozen pipeline preload runtimes report absl::time)
