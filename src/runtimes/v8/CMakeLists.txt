hotline_runtime(v8 absl::btree absl::flat_hash_map absl::flat_hash_set absl::node_hash_map absl::strings
                nlohmann_json::nlohmann_json PkgConfig::icu-uc PkgConfig::re2)
# gcc 12 takes a span's dynamic_extent for its size, once c_string_in() is inlined in vm/builtins.cpp.
target_compile_options(v8 PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
