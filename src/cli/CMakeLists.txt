hotline_folder_sources(sources)
add_executable(hotline ${sources})
set_target_properties(hotline PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# CLI11 is slow to compile, so one file alone sees it.
set_source_files_properties(command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS HOTLINE_VERSION="${PROJECT_VERSION}" COMPILE_OPTIONS -O1)
hotline_sanitize(hotline)
target_link_libraries(hotline PRIVATE
  base
  binary
  count
  formats
  inspect
  push
  record
  report
  top
  view
)
install(TARGETS hotline)
