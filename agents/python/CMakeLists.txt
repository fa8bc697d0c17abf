file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(shared formats/counts/python/dialect formats/counts/python/plan runtimes/python/opcodes)
list(TRANSFORM shared REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cpp")
hotline_agent(libhotline-python ${sources} ${shared})
hotline_embed(libhotline-python python_opcodes ${PROJECT_SOURCE_DIR}/src/runtimes/python/opcodes.txt)
set_target_properties(libhotline-python PROPERTIES UNITY_BUILD ON)
# layout.h reaches a header of Abseil's that includes <iostream>, which alone would link streams and locales in.
target_compile_definitions(libhotline-python PRIVATE _GLIBCXX_IOSTREAM)
