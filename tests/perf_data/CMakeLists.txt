hotline_tests(perf_data formats PkgConfig::libzstd)
