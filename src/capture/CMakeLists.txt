hotline_library(capture base process PkgConfig::libbpf)

find_program(BPF_COMPILER clang REQUIRED)
file(GLOB programs CONFIGURE_DEPENDS bpf/*.bpf.c)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${BPF_COMPILER} -target bpf -mcpu=v3 -O2 -g -Wall -Werror -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
            -I${PROJECT_SOURCE_DIR}/src -I/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
            -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d)
  hotline_embed(capture ${name}_bpf ${object})
endforeach()
