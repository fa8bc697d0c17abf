hotline_runtime(python_runtime absl::flat_hash_map absl::hash absl::strings)
hotline_embed(python_runtime python_opcodes ${CMAKE_CURRENT_SOURCE_DIR}/opcodes.txt)
