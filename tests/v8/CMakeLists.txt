hotline_tests(v8 v8 formats PkgConfig::re2)
