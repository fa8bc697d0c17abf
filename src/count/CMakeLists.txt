hotline_library(count format_counts capture report PkgConfig::re2)
