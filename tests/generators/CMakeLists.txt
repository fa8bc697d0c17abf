add_executable(large_profile large_profile.cpp)
set_target_properties(large_profile PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(large_profile PRIVATE profile)

add_executable(made_recording made_recording.cpp ../report/made_profile.cpp)
set_target_properties(made_recording PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(made_recording PRIVATE report test_support)
