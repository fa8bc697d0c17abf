hotline_tests(beam beam)
