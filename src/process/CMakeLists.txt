hotline_library(process base binary)
