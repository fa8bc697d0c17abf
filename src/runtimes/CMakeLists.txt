hotline_library(runtimes
  unwind
  hotspot
  php_runtime
  beam
  runtime_jitmap
)
