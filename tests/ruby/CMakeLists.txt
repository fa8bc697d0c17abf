hotline_tests(ruby ruby_runtime formats nlohmann_json::nlohmann_json)
