enable_language(C)

hotline_agent(libhotline-php agent.cpp calls.cpp counter.cpp engine_library.cpp followers.cpp
              loader.cpp stubs_x86_64.cpp)
hotline_embed(libhotline-php php_engine_header ${CMAKE_CURRENT_SOURCE_DIR}/engine.h)
# Under another name, or it would be compiled too.
configure_file(engine.c engine.txt COPYONLY)
hotline_embed(libhotline-php php_engine_source ${CMAKE_CURRENT_BINARY_DIR}/engine.txt)
# PHP unloads an extension that declines to start, as this one does.
target_link_options(libhotline-php PRIVATE LINKER:-z,nodelete)

find_program(PHP_CONFIG php-config)
file(GLOB configs CONFIGURE_DEPENDS /usr/bin/php-config[0-9]* ${HOTLINE_RUNTIMES}/php-*/bin/php-config)
if(PHP_CONFIG)
  list(PREPEND configs ${PHP_CONFIG})
endif()

# One library for each version of the engine's interface, which the agent picks by its number. It
# builds any other when it meets it.
foreach(config IN LISTS configs)
  execute_process(COMMAND ${config} --include-dir OUTPUT_VARIABLE headers OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT EXISTS ${headers}/Zend/zend_extensions.h)
    continue()
  endif()
  file(STRINGS ${headers}/Zend/zend_extensions.h api REGEX "^#define ZEND_EXTENSION_API_NO[ \t]")
  string(REGEX MATCH "[0-9]+" api "${api}")
  file(STRINGS ${headers}/main/php_config.h threaded REGEX "^#define ZTS 1")
  set(library libhotline-php-${api})
  if(threaded)
    string(APPEND library -zts)
  endif()
  if(api LESS 320190902 OR TARGET ${library})
    continue()
  endif()
  hotline_agent(${library} engine.c)
  target_compile_definitions(${library} PRIVATE _GNU_SOURCE)
  target_compile_options(${library} PRIVATE -O1)
  target_include_directories(${library} SYSTEM PRIVATE ${headers} ${headers}/main ${headers}/Zend ${headers}/TSRM)
endforeach()
