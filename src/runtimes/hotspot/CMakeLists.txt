hotline_library(hotspot unwind java ${ZYDIS_LIBRARY})
