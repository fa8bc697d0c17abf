hotline_library(record pipeline runtimes report absl::time)
