hotline_tests(go)
