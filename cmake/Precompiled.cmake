# The libraries' headers take a quarter of a clean build to parse, so the release build does that once. The other
# presets do without, and so notice a missing include.

function(hotline_precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 "" "" "" "HEADERS;LIBRARIES;OPTIONS")
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  list(TRANSFORM _HEADERS REPLACE ".+" "<\\0>")
  target_precompile_headers(${name} PRIVATE ${_HEADERS})
  # Whoever uses them must be compiled alike.
  target_link_libraries(${name} PUBLIC fmt::fmt ${_LIBRARIES})
  target_compile_options(${name} PUBLIC -pthread -fPIC ${_OPTIONS})
endfunction()

if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT HOTLINE_SANITIZE)
  set(common algorithm deque filesystem functional map memory mutex optional random set span string thread variant vector
             absl/container/flat_hash_map.h absl/container/flat_hash_set.h fmt/format.h)
  hotline_precompile(product_headers HEADERS ${common})
  if(HOTLINE_TESTS)
    hotline_precompile(test_headers HEADERS ${common} fstream gmock/gmock.h LIBRARIES GTest::gmock OPTIONS -O0)
  endif()
endif()

function(hotline_use_headers target headers)
  if(TARGET ${headers})
    target_precompile_headers(${target} REUSE_FROM ${headers})
    target_compile_options(${target} PRIVATE $<TARGET_PROPERTY:${headers},INTERFACE_COMPILE_OPTIONS>)
    target_compile_definitions(${target} PRIVATE $<TARGET_PROPERTY:${headers},INTERFACE_COMPILE_DEFINITIONS>)
  endif()
endfunction()
