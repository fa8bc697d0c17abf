hotline_library(format_svg format_common PkgConfig::icu-uc)
