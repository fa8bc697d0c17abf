# CPack runs this once the files are in place. The tarball's program is the packed one, which holds its agents.
if(CPACK_GENERATOR STREQUAL TGZ)
  file(COPY_FILE ${CPACK_HOTLINE_PACKED} ${CPACK_TEMPORARY_INSTALL_DIRECTORY}/bin/hotline)
  file(REMOVE_RECURSE ${CPACK_TEMPORARY_INSTALL_DIRECTORY}/lib)
endif()
