hotline_tests(push push ingest_server)
