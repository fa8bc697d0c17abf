hotline_library(top record report)
