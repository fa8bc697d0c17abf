hotline_library(format_common profile binary process ZLIB::ZLIB)
