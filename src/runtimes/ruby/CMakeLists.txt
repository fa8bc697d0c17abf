hotline_runtime(ruby_runtime absl::flat_hash_map absl::node_hash_map absl::strings)
