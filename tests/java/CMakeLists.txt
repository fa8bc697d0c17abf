hotline_tests(java java)
