hotline_library(runtimes
  unwind
)
