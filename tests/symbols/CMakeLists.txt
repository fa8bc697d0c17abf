hotline_tests(symbols binary)
