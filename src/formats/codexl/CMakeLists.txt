hotline_library(format_codexl format_common java PkgConfig::icu-uc)
