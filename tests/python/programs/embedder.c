// Loads the library argv[1] and runs the Python statement argv[2], in a thread of its own.
#include <dlfcn.h>
#include <pthread.h>

__attribute__((noinline)) static void* host_function(void* arguments) {
  char** words = arguments;
  void* python = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
  ((void (*)(void))dlsym(python, "Py_Initialize"))();
  ((int (*)(const char*))dlsym(python, "PyRun_SimpleString"))(words[2]);
  return 0;
}

int main(int count, char** words) {
  pthread_t thread;
  return count != 3 || pthread_create(&thread, 0, host_function, words) != 0 || pthread_join(thread, 0) != 0;
}
