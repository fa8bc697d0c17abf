hotline_agent(libhotline_preload preload.cpp)
