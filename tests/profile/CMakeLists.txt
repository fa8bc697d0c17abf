hotline_tests(profile profile PkgConfig::libzstd)
