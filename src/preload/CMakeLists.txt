hotline_library(preload process report)

# What a 32-bit program preloads in the sampler's place. It needs no 32-bit C library.
set(empty ${CMAKE_CURRENT_BINARY_DIR}/empty_32_bit.so)
add_custom_command(OUTPUT ${empty} COMMAND ${CMAKE_CXX_COMPILER} -m32 -shared -nostdlib -s -x c /dev/null -o ${empty})
hotline_embed(preload empty_32_bit_library ${empty})

add_dependencies(preload libhotline-malloc)
set(sampler ${PROJECT_BINARY_DIR}/lib/hotline/libhotline-malloc.so)
set_source_files_properties(${sampler} PROPERTIES GENERATED ON)
hotline_embed(preload malloc_sampler ${sampler})
