hotline_tests(python python_runtime nlohmann_json::nlohmann_json)
