hotline_tests(cli)
