// The classic counter, sharing nothing with ours: a JVMTI agent that single-steps. At the exit it prints
// "CLASS.METHOD INDEX COUNT" for the classes whose names begin with "Random".

#include <jvmti.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>

namespace {

std::mutex mutex;
std::map<std::pair<jmethodID, jlocation>, long> counts;

void on_step(jvmtiEnv*, JNIEnv*, jthread, jmethodID method, jlocation location) {
  const std::lock_guard<std::mutex> lock(mutex);
  ++counts[{method, location}];
}

void on_death(jvmtiEnv* jvmti, JNIEnv*) {
  const std::lock_guard<std::mutex> lock(mutex);
  for (const auto& [place, count] : counts) {
    jclass type = nullptr;
    char* signature = nullptr;
    char* name = nullptr;
    if (jvmti->GetMethodDeclaringClass(place.first, &type) != JVMTI_ERROR_NONE) continue;
    jvmti->GetClassSignature(type, &signature, nullptr);
    jvmti->GetMethodName(place.first, &name, nullptr, nullptr);
    if (std::strncmp(signature, "LRandom", 7) != 0) continue;
    std::fprintf(stderr, "%.*s.%s %ld %ld\n", int(std::strlen(signature) - 2), signature + 1, name,
                 place.second, count);
  }
}

}  // namespace

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char*, void*) {
  jvmtiEnv* jvmti = nullptr;
  vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_2);
  jvmtiCapabilities wanted{};
  wanted.can_generate_single_step_events = 1;
  jvmti->AddCapabilities(&wanted);
  jvmtiEventCallbacks callbacks{};
  callbacks.SingleStep = on_step;
  callbacks.VMDeath = on_death;
  jvmti->SetEventCallbacks(&callbacks, sizeof callbacks);
  jvmti->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_SINGLE_STEP, nullptr);
  return jvmti->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, nullptr);
}
