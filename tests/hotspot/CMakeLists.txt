hotline_tests(hotspot hotspot record formats PkgConfig::re2)
