#include "jvm/vm.h"

#include <algorithm>
#include <array>
#include <bit>

namespace hotline::jvm {
namespace {

// One library serves every JDK, whichever header it was built with, so what JDK 8 lacks goes by its
// number in the JVMTI specification.
enum CapabilityBit { kEarlyVmStart = 41, kEarlyClassHook = 42, kVirtualThreads = 44 };
enum FunctionNumber { kSuspendAllVirtualThreads = 118, kResumeAllVirtualThreads = 119 };

using CapabilityWords = std::array<uint64_t, 2>;

void call_on_virtual_threads(jvmtiEnv* jvmti, FunctionNumber number, std::span<const jthread> except) {
  using Function = jvmtiError (*)(jvmtiEnv*, jint, const jthread*);
  jvmtiCapabilities held{};
  jvmti->GetCapabilities(&held);
  if ((std::bit_cast<CapabilityWords>(held)[0] >> kVirtualThreads & 1) == 0) return;
  reinterpret_cast<const Function*>(jvmti->functions)[number - 1](jvmti, except.size(), except.data());
}

}  // namespace

std::string take_text(jvmtiEnv* jvmti, char* text) {
  std::string copy = text != nullptr ? text : "";
  jvmti->Deallocate(reinterpret_cast<unsigned char*>(text));
  return copy;
}

std::string name_of(jvmtiEnv* jvmti, jclass type) {
  char* signature = nullptr;
  jvmti->GetClassSignature(type, &signature, nullptr);
  const std::string text = take_text(jvmti, signature);
  return text.starts_with('L') ? text.substr(1, text.size() - 2) : text;
}

MethodName name_of(jvmtiEnv* jvmti, jmethodID method) {
  char* name = nullptr;
  char* descriptor = nullptr;
  jvmti->GetMethodName(method, &name, &descriptor, nullptr);
  return {take_text(jvmti, name), take_text(jvmti, descriptor)};
}

std::string dotted(std::string_view class_name) {
  std::string name(class_name);
  std::ranges::replace(name, '/', '.');
  return name;
}

jobjectArray inner_array(JNIEnv* jni, jobjectArray outer, jsize index, jsize size, jclass element_class) {
  auto* inner = static_cast<jobjectArray>(jni->GetObjectArrayElement(outer, index));
  if (inner != nullptr) return inner;
  inner = or_null(jni, jni->NewObjectArray(size, element_class, nullptr));
  jni->SetObjectArrayElement(outer, index, inner);
  return inner;
}

jfieldID thread_field(JNIEnv* jni, const char* name, const char* descriptor) {
  return jni->GetFieldID(jni->FindClass("java/lang/Thread"), name, descriptor);
}

bool add_capabilities(jvmtiEnv* jvmti) {
  jvmtiCapabilities offered{};
  jvmti->GetPotentialCapabilities(&offered);
  jvmtiCapabilities wanted{};
  wanted.can_generate_all_class_hook_events = 1;
  wanted.can_generate_native_method_bind_events = 1;
  auto words = std::bit_cast<CapabilityWords>(wanted);
  for (const int bit : {kEarlyVmStart, kEarlyClassHook, kVirtualThreads}) {
    words[0] |= std::bit_cast<CapabilityWords>(offered)[0] & uint64_t{1} << bit;
  }
  wanted = std::bit_cast<jvmtiCapabilities>(words);
  return jvmti->AddCapabilities(&wanted) == JVMTI_ERROR_NONE;
}

void ask_to_suspend(jvmtiEnv* jvmti) {
  jvmtiCapabilities wanted{};
  wanted.can_suspend = 1;
  jvmti->AddCapabilities(&wanted);
}

void suspend_virtual_threads(jvmtiEnv* jvmti, std::span<const jthread> except) {
  call_on_virtual_threads(jvmti, kSuspendAllVirtualThreads, except);
}

void resume_virtual_threads(jvmtiEnv* jvmti) { call_on_virtual_threads(jvmti, kResumeAllVirtualThreads, {}); }

}  // namespace hotline::jvm
