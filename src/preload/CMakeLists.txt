hotline_library(preload process report)
