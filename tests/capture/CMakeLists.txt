hotline_tests(capture capture unwind)
