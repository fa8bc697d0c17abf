hotline_library(count count_results capture report PkgConfig::re2)
