# What is installed beside the program and its agents, and the packages made of it all.

function(hotline_install_generated what folder name)
  set(file ${PROJECT_BINARY_DIR}/generated/${name})
  install(CODE "file(MAKE_DIRECTORY \"${PROJECT_BINARY_DIR}/generated\")
                execute_process(COMMAND \"$<TARGET_FILE:hotline>\" generate ${what} OUTPUT_FILE \"${file}\"
                                COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${folder})
endfunction()

hotline_install_generated(man ${CMAKE_INSTALL_MANDIR}/man1 hotline.1)
hotline_install_generated(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions hotline)
hotline_install_generated(zsh ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions _hotline)
hotline_install_generated(fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d hotline.fish)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
if(TARGET packed)
  list(APPEND CPACK_GENERATOR TGZ)
  set(CPACK_HOTLINE_PACKED ${PROJECT_BINARY_DIR}/packed/hotline)
  set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/Tarball.cmake)
endif()
set(CPACK_PACKAGE_CONTACT "The Hotline authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Line-level profiler for native code, the JVM, Python, Node, Go, Ruby, PHP and Erlang")
set(CPACK_PACKAGE_DESCRIPTION "Tells which source line a program's time goes to, from outside the process.")
set(CPACK_PACKAGE_FILE_NAME hotline-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These two are loaded only when needed, so dpkg-shlibdeps does not see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl3-gnutls, libdebuginfod1")
include(CPack)
