cmake_minimum_required(VERSION 3.25)
project(hotline VERSION 0.3.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
# Line tables stay in, so that Hotline can profile itself.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")

set(HOTLINE_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")
set(HOTLINE_SANITIZE_OPTIMISATION -O1 CACHE STRING "How far to optimise under them")
option(HOTLINE_FUZZ "Add the libFuzzer targets (needs clang)")
option(HOTLINE_TESTS "Add the tests" ON)

add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
# Each new compiler has new warnings, which must not stop a user's build.
if(NOT "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" MATCHES "^(GNU 12|Clang 14)")
  add_compile_options(-Wno-error)
endif()
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # It takes each source of a unity build for a header.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()
add_link_options(LINKER:--as-needed)

include(GNUInstallDirs)
include(cmake/Libraries.cmake)
include(cmake/Precompiled.cmake)
include(cmake/Targets.cmake)

hotline_add_folders(src)
hotline_add_folders(agents)
add_subdirectory(packaging)
include(cmake/Package.cmake)
if(HOTLINE_TESTS)
  enable_testing()
  hotline_add_folders(tests)
endif()
