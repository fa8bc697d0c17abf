hotline_library(test_replay capture)
target_include_directories(test_replay PUBLIC ${PROJECT_SOURCE_DIR}/tests)
