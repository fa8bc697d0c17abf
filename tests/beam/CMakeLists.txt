hotline_tests(beam beam pipeline)
