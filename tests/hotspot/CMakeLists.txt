hotline_tests(hotspot hotspot inspect formats PkgConfig::re2)
