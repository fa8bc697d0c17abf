hotline_tests(memory process profile)
target_sources(memory_tests PRIVATE ../record/ways.cpp)
