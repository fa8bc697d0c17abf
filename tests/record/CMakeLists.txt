hotline_tests(record profile)
