hotline_library(formats
  format_folded
  format_recording
)
