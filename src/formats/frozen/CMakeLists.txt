hotline_library(format_frozen format_common pipeline runtimes PkgConfig::libzstd)
