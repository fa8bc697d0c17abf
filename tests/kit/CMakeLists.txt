hotline_tests(kit runtime_kit)
