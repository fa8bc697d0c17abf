# Agents run inside users' programs: they need only libc, show only their entry points, and are never sanitised.
#
# That libc may be musl or an old glibc. So an agent is linked without ours, and asks for no symbol's version;
# any_libc.cpp fills the gaps. Streams, locales and <filesystem> look into glibc's structures, so agents use none.
# tests/package checks all that they import.

function(hotline_for_agents target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/agents)
  target_compile_definitions(${target} PRIVATE FMT_HEADER_ONLY FMT_STATIC_THOUSANDS_SEPARATOR=0)
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections -U_FORTIFY_SOURCE)
endfunction()

# hotline_agent(NAME SOURCE...) makes lib/hotline/NAME.so, under both the build folder and the prefix.
function(hotline_agent name)
  add_library(${name} MODULE ${ARGN} $<TARGET_OBJECTS:any_libc>)
  hotline_for_agents(${name})
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/hotline)
  target_link_libraries(${name} PRIVATE agent_base)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  if(NOT EXISTS ${exports})
    set(exports ${PROJECT_SOURCE_DIR}/agents/exports.map)
  endif()
  target_link_options(${name} PRIVATE -nodefaultlibs LINKER:--gc-sections,--version-script=${exports})
  set_property(GLOBAL APPEND PROPERTY HOTLINE_AGENTS ${name})
  add_dependencies(hotline ${name})
  install(TARGETS ${name} LIBRARY DESTINATION lib/hotline)
endfunction()

set(shared base/byte_reader base/error base/files base/text java/bytecode java/class_file runtimes/php/opcodes/opcodes)
list(TRANSFORM shared REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cpp")
add_library(agent_base STATIC ${shared} common/hints.cpp common/results_file.cpp common/table.cpp)
set_target_properties(agent_base PROPERTIES UNITY_BUILD OFF)
hotline_for_agents(agent_base)

add_library(any_libc OBJECT any_libc.cpp)
set_target_properties(any_libc PROPERTIES UNITY_BUILD OFF)
hotline_for_agents(any_libc)

# Since glibc 2.34 libpthread and libdl are empty. Naming them loads them where they are not, and musl knows both.
target_link_libraries(agent_base INTERFACE
                      -l:libstdc++.a -lgcc_eh -lgcc -Wl,--no-as-needed,-l:libpthread.so.0,-l:libdl.so.2,--as-needed)
