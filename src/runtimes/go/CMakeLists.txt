hotline_runtime(go_runtime)
