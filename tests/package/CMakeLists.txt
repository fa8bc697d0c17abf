hotline_tests(package)
