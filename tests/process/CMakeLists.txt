hotline_tests(process process)
