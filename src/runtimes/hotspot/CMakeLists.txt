hotline_runtime(hotspot java)
