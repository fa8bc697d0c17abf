hotline_library(runtime_kit unwind absl::flat_hash_map absl::strings)
