hotline_tests(report report formats)
