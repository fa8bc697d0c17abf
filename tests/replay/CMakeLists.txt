hotline_tests(replay formats)
