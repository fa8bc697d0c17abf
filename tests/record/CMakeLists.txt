hotline_tests(record process profile record)
