hotline_tests(push push)
