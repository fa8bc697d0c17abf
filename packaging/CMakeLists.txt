# The target `packed`: the objects of `hotline`, linked again with static libraries, and then a zip archive of
# the agents and the licences. It exists once scripts/static_libraries.sh has run.

set(built ${HOTLINE_RUNTIMES}/static-libraries)
file(GLOB archives CONFIGURE_DEPENDS ${built}/*.a)
find_program(LLD ld.lld)
if(NOT archives OR NOT LLD OR HOTLINE_SANITIZE)
  return()
endif()

get_property(libraries GLOBAL PROPERTY HOTLINE_LIBRARIES)
get_property(agents GLOBAL PROPERTY HOTLINE_AGENTS)
list(TRANSFORM libraries REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE library_files)
list(TRANSFORM agents REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE agent_files)
file(GLOB abseil /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libabsl_*.a)
set(debian mbedtls mbedx509 mbedcrypto bz2 iberty)
list(REMOVE_ITEM HOTLINE_PACKAGES libcurl)
foreach(name IN LISTS HOTLINE_PACKAGES)
  list(APPEND debian ${${name}_STATIC_LIBRARIES})
endforeach()
list(TRANSFORM debian PREPEND -l)

hotline_folder_sources(sources)
add_executable(hotline-static EXCLUDE_FROM_ALL ${sources} $<TARGET_OBJECTS:hotline>)
add_dependencies(hotline-static hotline)
target_include_directories(hotline-static PRIVATE ${PROJECT_SOURCE_DIR}/src)
# lld takes archives in any order, and only what is used of each.
target_link_libraries(hotline-static PRIVATE ${library_files} ${archives} ${abseil} ${debian})
set_target_properties(hotline-static PROPERTIES LINK_DEPENDS "${library_files}")
set(program ${CMAKE_CURRENT_BINARY_DIR}/hotline-static)
target_link_options(hotline-static PRIVATE -fuse-ld=lld -static-pie
                    LINKER:--gc-sections,--pack-dyn-relocs=relr,-z,now,--why-extract=${program}.members
                    LINKER:--wrap=dlopen,--wrap=dlsym,--wrap=curl_easy_init,--wrap=getpwuid,--wrap=getgrouplist)

set(packed ${PROJECT_BINARY_DIR}/packed/hotline)
add_custom_command(OUTPUT ${packed} DEPENDS hotline-static ${agents} pack.sh
                   COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pack.sh ${packed} ${program} ${built} ${agent_files})
add_custom_target(packed DEPENDS ${packed})
