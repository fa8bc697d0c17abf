# One folder is one target, made of the .cpp files in it and in its folders that are no targets.

function(hotline_add_folders parent)
  file(GLOB_RECURSE lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${parent}/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

function(hotline_folder_sources result)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB_RECURSE lists CMakeLists.txt)
  list(REMOVE_ITEM lists ${CMAKE_CURRENT_SOURCE_DIR}/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    file(GLOB_RECURSE theirs ${folder}/*.cpp)
    list(REMOVE_ITEM sources ${theirs})
  endforeach()
  # Workloads are compiled by the tests that run them, and a fuzzer is a program of its own.
  file(GLOB_RECURSE programs programs/*.cpp *_fuzz.cpp)
  list(REMOVE_ITEM sources ${programs})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

function(hotline_sanitize target)
  if(HOTLINE_SANITIZE)
    target_compile_options(${target} PRIVATE ${HOTLINE_SANITIZE_OPTIMISATION} -fsanitize=${HOTLINE_SANITIZE}
                           -fno-sanitize-recover=all -Wno-error)
    # The standard library then checks indexes, and optionals that are empty.
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC -fsanitize=${HOTLINE_SANITIZE})
  endif()
endfunction()

# hotline_library(NAME DEPENDENCY...)
function(hotline_library name)
  hotline_folder_sources(sources)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC ${ARGN})
  hotline_sanitize(${name})
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE folder)
  if(folder MATCHES ^src/)
    hotline_use_headers(${name} product_headers)
  endif()
  set_property(GLOBAL APPEND PROPERTY HOTLINE_LIBRARIES ${name})
endfunction()

# hotline_embed(TARGET SYMBOL FILE) gives TARGET the bytes of FILE, for HOTLINE_EMBEDDED(SYMBOL).
function(hotline_embed target symbol file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}_bytes.cpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -Dsymbol=${symbol} -Dfile=${file} -Dsource=${source} -P ${script}
    DEPENDS ${file} ${script} ${PROJECT_SOURCE_DIR}/cmake/embed.cpp.in)
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(${target} PRIVATE ${source} ${file})
endfunction()

# hotline_tests(NAME DEPENDENCY...) makes build/tests/NAME_tests, and build/tests/X_fuzz of each X_fuzz.cpp.
function(hotline_tests name)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  hotline_folder_sources(sources)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support GTest::gmock_main ${RAPIDCHECK_LIBRARY} ${ARGN})
  hotline_sanitize(${name}_tests)
  target_compile_options(${name}_tests PRIVATE -O0)
  hotline_use_headers(${name}_tests test_headers)
  add_dependencies(${name}_tests hotline)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       TEST_PREFIX ${name}. PROPERTIES TIMEOUT 300 ENVIRONMENT RC_PARAMS=seed=1)
  if(HOTLINE_FUZZ)
    file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzz.cpp)
    foreach(source IN LISTS fuzzers)
      cmake_path(GET source STEM fuzzer)
      add_executable(${fuzzer} ${source})
      target_link_libraries(${fuzzer} PRIVATE ${ARGN})
      target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
      hotline_sanitize(${fuzzer})
    endforeach()
  endif()
endfunction()
