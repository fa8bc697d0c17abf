hotline_library(report base profile process PkgConfig::re2 PkgConfig::icu-uc)
