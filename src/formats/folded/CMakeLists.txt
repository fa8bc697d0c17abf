hotline_library(format_folded format_common report PkgConfig::icu-uc)
