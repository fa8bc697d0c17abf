hotline_tests(kit runtimes)
