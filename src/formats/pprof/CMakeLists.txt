hotline_library(format_pprof format_common PkgConfig::re2)
