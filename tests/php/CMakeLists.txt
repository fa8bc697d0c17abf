hotline_tests(php php_runtime pipeline nlohmann_json::nlohmann_json)
