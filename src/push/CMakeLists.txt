hotline_library(push format_pprof report ${CMAKE_DL_LIBS})
#Only its headers : see http.cpp.
    target_include_directories(push SYSTEM PRIVATE ${libcurl_INCLUDE_DIRS})
