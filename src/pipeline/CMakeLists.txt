hotline_library(pipeline unwind)
