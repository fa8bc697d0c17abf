hotline_tests(unwind pipeline test_replay)
