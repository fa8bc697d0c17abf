hotline_library(count count_results record report PkgConfig::re2)
