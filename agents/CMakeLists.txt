# Agents run inside users' programs: they need only libc, show only their entry points, and are never sanitised.

function(hotline_for_agents target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/agents)
  target_compile_definitions(${target} PRIVATE FMT_HEADER_ONLY)
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections)
endfunction()

# hotline_agent(NAME SOURCE...) makes lib/hotline/NAME.so, under both the build folder and the prefix.
function(hotline_agent name)
  add_library(${name} MODULE ${ARGN})
  hotline_for_agents(${name})
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/hotline)
  target_link_libraries(${name} PRIVATE agent_base)
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc
                      LINKER:--gc-sections,--version-script=${PROJECT_SOURCE_DIR}/agents/exports.map)
  add_dependencies(hotline ${name})
  install(TARGETS ${name} LIBRARY DESTINATION lib/hotline)
endfunction()

set(shared base/byte_reader base/error base/files base/text java/bytecode java/class_file runtimes/php/opcodes/opcodes)
list(TRANSFORM shared REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cpp")
add_library(agent_base STATIC ${shared})
set_target_properties(agent_base PROPERTIES UNITY_BUILD OFF)
hotline_for_agents(agent_base)
