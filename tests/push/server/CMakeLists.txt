add_library(ingest_server STATIC ingest_server.cpp)
target_link_libraries(ingest_server PUBLIC test_support format_common)
hotline_sanitize(ingest_server)

add_executable(serve_ingest serve_ingest.cpp)
set_target_properties(serve_ingest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(serve_ingest PRIVATE ingest_server)
target_compile_options(ingest_server PUBLIC -O0)
