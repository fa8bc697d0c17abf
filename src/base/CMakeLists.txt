hotline_library(base fmt::fmt Threads::Threads absl::flat_hash_map absl::flat_hash_set absl::inlined_vector
                absl::strings PkgConfig::icu-uc)
