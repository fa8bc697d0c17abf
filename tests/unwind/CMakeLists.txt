hotline_tests(unwind pipeline)
