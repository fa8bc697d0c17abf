hotline_runtime(beam absl::btree absl::flat_hash_map absl::flat_hash_set absl::node_hash_map absl::strings PkgConfig::icu-uc)
