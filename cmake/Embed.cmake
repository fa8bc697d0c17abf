# Writes `source`, which embeds `file` as `symbol`. Run as a script, once that file is built.
file(SHA256 ${file} hash)
configure_file(${CMAKE_CURRENT_LIST_DIR}/embed.cpp.in ${source} @ONLY)
file(TOUCH ${source})
