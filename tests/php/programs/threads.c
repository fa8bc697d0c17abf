// A server as FrankenPHP is one: it links libphp, has a SAPI of its own, and runs index.php on several
// threads. usage: threads INI TIMES [METHOD URI]...    Each request has a thread, which serves it so many
// times.

// clang-format off
#include <php.h>
#include <SAPI.h>
#include <php_main.h>
#include <php_variables.h>
// clang-format on

#ifndef SAPI_NAME
#define SAPI_NAME "threads"
#endif

static int times;

static size_t drop_output(const char* text, size_t size) { return size; }
static int send_headers(sapi_headers_struct* headers) { return SAPI_HEADER_SENT_SUCCESSFULLY; }
static void set_variables(zval* all) {
  php_register_variable("REQUEST_URI", SG(request_info).request_uri, all);
}

static sapi_module_struct server = {.name = SAPI_NAME,
                                    .ub_write = drop_output,
                                    .send_headers = send_headers,
                                    .register_server_variables = set_variables};

static void* serve(void* request) {
  ts_resource(0);
  for (int i = 0; i < times; ++i) {
    SG(request_info).request_method = ((char**)request)[0];
    SG(request_info).request_uri = ((char**)request)[1];
    php_request_startup();
    zend_file_handle file;
    zend_stream_init_filename(&file, "index.php");
    php_execute_script(&file);
    zend_destroy_file_handle(&file);
    php_request_shutdown(NULL);
  }
  ts_free_thread();
  return NULL;
}

int main(int argc, char** argv) {
  // So that PHP's key is not the first.
  pthread_key_t key;
  pthread_key_create(&key, NULL);
  pthread_setspecific(key, &server);

  php_tsrm_startup();
  sapi_startup(&server);
  server.ini_entries = argv[1];
  times = atoi(argv[2]);
  if (php_module_startup(&server, NULL) != SUCCESS) return 1;

  // As gate.php, if there is a gate.
  fputs("at the gate\n", stderr);
  FILE* gate = fopen("gate", "r");
  pthread_t threads[argc];
  for (int i = 3; i < argc; i += 2) pthread_create(&threads[i], NULL, serve, &argv[i]);
  for (int i = 3; i < argc; i += 2) pthread_join(threads[i], NULL);
  fputs("at the end\n", stderr);
  if (gate != NULL) pause();
  php_module_shutdown();
  return 0;
}
