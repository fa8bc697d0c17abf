hotline_library(format_perf_data format_common runtimes PkgConfig::libzstd)
