hotline_library(runtimes
  unwind
  hotspot
)
