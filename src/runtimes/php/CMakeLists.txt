hotline_runtime(php_runtime php_opcodes absl::flat_hash_map absl::node_hash_map absl::strings)
hotline_embed(php_runtime php_handler_lists ${CMAKE_CURRENT_SOURCE_DIR}/handlers.txt)
