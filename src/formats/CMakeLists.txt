hotline_library(formats
  format_callgrind
  format_codexl
  format_folded
  format_pprof
  format_recording
  format_watcom
)
