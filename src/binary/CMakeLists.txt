hotline_library(binary base profile PkgConfig::libelf PkgConfig::libdw PkgConfig::libdeflate PkgConfig::libzstd
                PkgConfig::liblzma ${IBERTY_LIBRARY} ${ZYDIS_LIBRARY} ${CMAKE_DL_LIBS})
