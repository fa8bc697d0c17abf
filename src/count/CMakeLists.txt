hotline_library(count count_results process report PkgConfig::re2)
