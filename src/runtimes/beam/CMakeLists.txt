hotline_library(beam runtime_kit absl::btree absl::flat_hash_map absl::flat_hash_set absl::node_hash_map absl::strings PkgConfig::icu-uc)
