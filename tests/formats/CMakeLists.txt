hotline_tests(formats formats)
