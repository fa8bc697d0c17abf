// A plugin for a C program, with an operator new of its own.

#include <cstdio>
#include <cstdlib>

void* operator new(size_t size) {
  static bool has_said = false;
  if (size == 12345 && !has_said) has_said = std::puts("own new") >= 0;
  return std::malloc(size);
}

extern "C" void* use_new() { return operator new(12345); }
