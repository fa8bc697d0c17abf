hotline_library(profile base PkgConfig::libzstd PkgConfig::libdeflate)
