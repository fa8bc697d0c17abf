hotline_library(inspect pipeline runtimes)
