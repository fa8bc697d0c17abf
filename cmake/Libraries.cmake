find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

# Each becomes the target PkgConfig::NAME.
set(HOTLINE_PACKAGES libelf libdw libbpf libzstd libdeflate liblzma libcurl icu-uc minizip re2)
foreach(name IN LISTS HOTLINE_PACKAGES)
  pkg_check_modules(${name} REQUIRED QUIET IMPORTED_TARGET ${name})
endforeach()

find_library(IBERTY_LIBRARY iberty REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)

if(HOTLINE_TESTS)
  find_package(GTest REQUIRED)
  find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
  include(GoogleTest)
endif()

# Where scripts/ keeps other runtime versions, and what it builds of Debian's sources.
set(HOTLINE_RUNTIMES /var/tmp/hotline-runtimes)
if(DEFINED ENV{HOTLINE_RUNTIMES})
  set(HOTLINE_RUNTIMES $ENV{HOTLINE_RUNTIMES})
endif()
