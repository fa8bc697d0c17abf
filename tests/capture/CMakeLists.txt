hotline_tests(capture capture pipeline)
