hotline_library(runtimes unwind)

# hotline_runtime(NAME DEPENDENCY...), in a runtime's own folder.
function(hotline_runtime name)
  hotline_library(${name} runtime_kit ${ARGN})
  target_link_libraries(runtimes PUBLIC ${name})
endfunction()
