hotline_library(format_perf_data format_common pipeline runtimes PkgConfig::libzstd)
