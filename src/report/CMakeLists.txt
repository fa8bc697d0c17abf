hotline_library(report base profile format_common process binary runtimes PkgConfig::re2 PkgConfig::icu-uc PkgConfig::minizip
                nlohmann_json::nlohmann_json)
