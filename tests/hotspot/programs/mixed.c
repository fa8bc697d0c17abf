#include <jni.h>

__attribute__((noinline)) static jlong spin_in_c(jlong x) {
  for (int i = 0; i < 100000; i++) x = (x ^ x >> 29) * 0x9e3779b97f4a7c15UL;
  return x;
}

__attribute__((noinline, visibility("hidden"))) jlong call_java(JNIEnv* env, jclass mixed, jlong x) {
  return (*env)->CallStaticLongMethod(env, mixed, (*env)->GetStaticMethodID(env, mixed, "fromC", "(J)J"), x) +
         1;
}

JNIEXPORT jlong JNICALL Java_Mixed_inC(JNIEnv* env, jclass mixed, jlong x) {
  return call_java(env, mixed, spin_in_c(x)) + 1;
}

// It has neither unwind rules nor a frame pointer, and the size of its frame depends on the run.
__asm__(
    ".text\n"
    ".globl Java_Mixed_viaBareAssembly\n"
    "Java_Mixed_viaBareAssembly:\n"
    "  push %rbp\n"
    "  xor %ebp, %ebp\n"
    "  sub %rbp, %rsp\n"
    "  call call_java\n"
    "  add %rbp, %rsp\n"
    "  pop %rbp\n"
    "  ret\n");
