hotline_library(unwind base profile binary process capture)
