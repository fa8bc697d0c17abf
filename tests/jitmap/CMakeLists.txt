hotline_tests(jitmap runtime_jitmap)
