// Loads the JVM's agent, as a JVM that has no tool interface. The agent then throws, catches and complains.
#include <dlfcn.h>
#include <stdio.h>

static int get_env(void) { return -3; }

int main(int argc, char** argv) {
  void* agent = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (agent == NULL) return puts(dlerror()), 1;
  int (*functions[8])(void) = {[6] = get_env};  // JNIInvokeInterface, in jni.h.
  void* vm = functions;
  ((int (*)(void*, char*, void*))dlsym(agent, "Agent_OnLoad"))(&vm, "", NULL);
  return 0;
}
