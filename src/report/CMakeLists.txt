hotline_library(report base profile process binary runtimes PkgConfig::re2 PkgConfig::icu-uc PkgConfig::minizip
                nlohmann_json::nlohmann_json)
