hotline_library(binary base profile PkgConfig::libelf PkgConfig::libdw)
