hotline_library(java base profile PkgConfig::icu-uc)
