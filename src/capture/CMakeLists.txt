hotline_library(capture base process)
