hotline_tests(unwind unwind record)
