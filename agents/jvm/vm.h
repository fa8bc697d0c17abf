#pragma once

#include <jvmti.h>

#include <span>
#include <string>
#include <vector>

// Calls into the JVM that give C++ values. Each gives nothing where the JVM refuses.

namespace hotline::jvm {

// Copies an array that JVMTI allocated, and frees it.
template <typename T>
std::vector<T> take_array(jvmtiEnv* jvmti, T* array, jint size) {
  std::vector<T> copy(array, array + size);
  jvmti->Deallocate(reinterpret_cast<unsigned char*>(array));
  return copy;
}

std::string take_text(jvmtiEnv* jvmti, char* text);

// As a class file spells it, such as "java/lang/String". A hidden class has its address after that.
std::string name_of(jvmtiEnv* jvmti, jclass type);

struct MethodName {
  std::string name;
  std::string descriptor;
};
MethodName name_of(jvmtiEnv* jvmti, jmethodID method);

// "java.lang.String", for a message.
std::string dotted(std::string_view class_name);

// Frees the local references made while it lives.
class LocalFrame {
 public:
  explicit LocalFrame(JNIEnv* jni) : jni_(jni) { jni->PushLocalFrame(kCapacity); }
  LocalFrame(const LocalFrame&) = delete;
  LocalFrame& operator=(const LocalFrame&) = delete;
  ~LocalFrame() { jni_->PopLocalFrame(nullptr); }

 private:
  static constexpr int kCapacity = 16;
  JNIEnv* jni_;
};

template <typename Reference>
Reference keep_forever(JNIEnv* jni, Reference local) {
  return static_cast<Reference>(jni->NewGlobalRef(local));
}

// Our own OutOfMemoryError must not reach the program.
template <typename Reference>
Reference or_null(JNIEnv* jni, Reference allocated) {
  if (allocated == nullptr) jni->ExceptionClear();
  return allocated;
}

// outer[index], which is first made if it is null. Null if the heap is full.
jobjectArray inner_array(JNIEnv* jni, jobjectArray outer, jsize index, jsize size, jclass element_class);

// Ask only once a Thread exists, since asking initialises the class.
jfieldID thread_field(JNIEnv* jni, const char* name, const char* descriptor);

// Asks for what the agent needs and this JVM offers. False if it cannot rewrite Object as that loads.
bool add_capabilities(jvmtiEnv* jvmti);

// Only one agent can have that right, and a debugger will not start without it. So ask at the last moment.
void ask_to_suspend(jvmtiEnv* jvmti);

// Both do nothing before JDK 21.
void suspend_virtual_threads(jvmtiEnv* jvmti, std::span<const jthread> except);
void resume_virtual_threads(jvmtiEnv* jvmti);

}  // namespace hotline::jvm
