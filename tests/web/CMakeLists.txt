# Each web/tests/NAME.test.ts is the test web.NAME.
file(GLOB browser_tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/tests/*.test.ts)
foreach(source IN LISTS browser_tests)
  cmake_path(GET source STEM name)
  add_test(NAME web.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${source})
  set_tests_properties(web.${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77
                       ENVIRONMENT HOTLINE=$<TARGET_FILE:hotline>)
endforeach()
