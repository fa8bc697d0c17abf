hotline_tests(released nlohmann_json::nlohmann_json)
