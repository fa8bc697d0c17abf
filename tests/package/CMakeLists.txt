hotline_tests(package ingest_server binary)
if(TARGET packed)
  add_dependencies(package_tests packed)
endif()
