#include "jvm/reflection.h"

#include <dlfcn.h>

#include "jvm/rewrite/leaves.h"
#include "jvm/rewrite/support.h"
#include "jvm/vm.h"

namespace hotline::jvm {
namespace {

using ListMembers = jobjectArray (*)(JNIEnv*, jclass, jboolean public_only);

bool is_ours(JNIEnv* jni, jobject member, uint16_t our_flags) {
  const LocalFrame frame(jni);
  jfieldID flags = jni->GetFieldID(jni->GetObjectClass(member), "modifiers", "I");
  return (jni->GetIntField(member, flags) & our_flags) == our_flags;
}

jobjectArray without_ours(JNIEnv* jni, jobjectArray members, uint16_t our_flags) {
  const jsize count = jni->GetArrayLength(members);
  if (count == 0 || jni->EnsureLocalCapacity(count + 2) != JNI_OK) return members;
  std::vector<jobject> kept;
  jobject member = nullptr;
  for (jsize index = 0; index < count; ++index) {
    member = jni->GetObjectArrayElement(members, index);
    if (!is_ours(jni, member, our_flags)) kept.push_back(member);
  }
  jobjectArray result = jni->NewObjectArray(kept.size(), jni->GetObjectClass(member), nullptr);
  for (size_t index = 0; result != nullptr && index < kept.size(); ++index) {
    jni->SetObjectArrayElement(result, index, kept[index]);
  }
  return result;
}

// One for each of the JVM's functions that list members.
template <int>
struct Filter {
  static inline ListMembers original;
  static inline jvmtiEnv* jvmti;

  static jobjectArray list(JNIEnv* jni, jclass type, jboolean public_only) {
    jobjectArray members = original(jni, type, public_only);
    if (jni->ExceptionCheck()) return members;
    const std::string name = name_of(jvmti, type);
    if (name == kObjectClass || name == kThreadClass) return without_ours(jni, members, kAddedFlags);
    return has_leaves(name) ? without_ours(jni, members, kTwinFlags) : members;
  }

  static void replace(jvmtiEnv* environment, const char* symbol, void* address, void** new_address) {
    static void* const wanted = dlsym(RTLD_DEFAULT, symbol);
    if (address != wanted) return;
    jvmti = environment;
    original = reinterpret_cast<ListMembers>(address);
    *new_address = reinterpret_cast<void*>(list);
  }
};

}  // namespace

void hide_added_members(jvmtiEnv* jvmti, void* address, void** new_address) {
  Filter<0>::replace(jvmti, "JVM_GetClassDeclaredMethods", address, new_address);
  Filter<1>::replace(jvmti, "JVM_GetClassDeclaredFields", address, new_address);
}

}  // namespace hotline::jvm
