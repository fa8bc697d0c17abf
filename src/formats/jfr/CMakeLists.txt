hotline_library(format_jfr format_common java)
