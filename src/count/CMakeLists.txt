hotline_library(count format_counts capture preload report PkgConfig::re2)
