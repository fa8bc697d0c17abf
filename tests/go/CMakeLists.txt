hotline_tests(go binary)
