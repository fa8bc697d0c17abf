hotline_tests(count jvm_rewrite_checked format_counts profile)
target_compile_definitions(count_tests PRIVATE JVMTI_INCLUDE_DIR="${JVMTI_INCLUDE_DIR}")
