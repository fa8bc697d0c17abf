hotline_runtime(hotspot java ${ZYDIS_LIBRARY})
