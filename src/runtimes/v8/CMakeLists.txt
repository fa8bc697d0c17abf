hotline_runtime(v8 absl::btree absl::flat_hash_map absl::flat_hash_set absl::node_hash_map absl::strings
                nlohmann_json::nlohmann_json PkgConfig::icu-uc PkgConfig::re2)
