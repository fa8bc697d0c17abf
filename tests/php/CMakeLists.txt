hotline_tests(php php_runtime nlohmann_json::nlohmann_json)
