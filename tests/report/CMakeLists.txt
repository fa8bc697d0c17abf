hotline_tests(report report)
