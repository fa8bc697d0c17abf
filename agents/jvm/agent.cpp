// The JVMTI agent: java -agentpath:libhotline-jvm.so[=FILE]. See docs/count.md.

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "jvm/hotspot.h"
#include "jvm/reflection.h"
#include "jvm/results.h"
#include "jvm/rewrite/support.h"

namespace hotline::jvm {
namespace {

struct Agent {
  Results results;
  HotSpot hotspot;
  Classes classes;
  // Object was rewritten, by us. If not, there are no counters, and no other class may be.
  bool counting = false;
  std::atomic<bool> is_live = false;
  std::atomic<bool> left_intrinsics_on = false;
  std::optional<Threads> threads;
};

// Never destroyed: Java threads run on while the process exits.
Agent* agent = nullptr;

void on_class_file(jvmtiEnv* jvmti, JNIEnv* jni, jclass, jobject loader, const char* name, jobject, jint size,
                   const unsigned char* bytes, jint* new_size, unsigned char** new_bytes) {
  const bool is_object = loader == nullptr && name != nullptr && name == kObjectClass;
  if (!agent->counting && !is_object) return;
  const auto rewritten = agent->classes.rewrite(jni, loader, name, {bytes, static_cast<size_t>(size)});
  if (!rewritten) return;
  if (agent->threads) agent->threads->on_new_counters(jni);
  if (jvmti->Allocate(rewritten->bytes.size(), new_bytes) != JVMTI_ERROR_NONE) {
    return agent->classes.leave_out("there was no memory for counters", dotted(rewritten->counted->name),
                                    count::Absence::accident);
  }
  std::memcpy(*new_bytes, rewritten->bytes.data(), rewritten->bytes.size());
  *new_size = rewritten->bytes.size();
  if (is_object) agent->counting = true;
}

jlongArray allocate(JNIEnv* jni, jclass, jthread thread, jint id) {
  return agent->threads->allocate(jni, thread, id);
}

void on_native_bind(jvmtiEnv* jvmti, JNIEnv* jni, jthread, jmethodID method, void* address,
                    void** new_address) {
  if (!agent->counting) return;
  hide_added_members(jvmti, address, new_address);
  if (jni == nullptr) return;
  const MethodName bound = name_of(jvmti, method);
  if (bound.name == kAllocate.name && bound.descriptor == kAllocate.descriptor) {
    *new_address = reinterpret_cast<void*>(allocate);
  }
}

void on_vm_start(jvmtiEnv* jvmti, JNIEnv* jni) {
  if (!agent->counting) return;
  agent->threads.emplace(jvmti, jni, agent->classes, agent->hotspot.heap_size());
  agent->threads->on_new_counters(jni);
}

// A hidden class's name ends with a dot or a slash and a number, which no other's does.
std::optional<std::string> hidden_class_name(const std::string& name) {
  const size_t mark = name.find_last_of("./");
  if (mark == name.npos || std::isdigit(static_cast<unsigned char>(name[mark + 1])) == 0) return std::nullopt;
  constexpr std::string_view kLambda = "$$Lambda";
  const size_t lambda = name.rfind(kLambda);
  return dotted(name.substr(0, lambda != name.npos ? lambda + kLambda.size() : mark));
}

void prepare_loaded_classes(jvmtiEnv* jvmti, JNIEnv* jni);

void on_class_prepare(jvmtiEnv* jvmti, JNIEnv* jni, jthread, jclass type) {
  if (!agent->threads) return;
  const std::string name = name_of(jvmti, type);
  if (const auto hidden = hidden_class_name(name)) {
    return agent->classes.leave_out("hidden classes, which no agent sees; a lambda's body is counted",
                                    *hidden);
  }
  if (name == "java/lang/VirtualThread") agent->threads->on_virtual_thread_class(jni, type);
  if (!agent->classes.counts_in_jdk()) {
    agent->left_intrinsics_on = true;
    return;
  }
  agent->hotspot.turn_off_intrinsics(type, name, agent->classes);
  // Any of them may stand for a call of what is now counted.
  if (agent->is_live && agent->left_intrinsics_on.exchange(false)) prepare_loaded_classes(jvmti, jni);
}

void prepare_loaded_classes(jvmtiEnv* jvmti, JNIEnv* jni) {
  jint count = 0;
  jclass* loaded = nullptr;
  jvmti->GetLoadedClasses(&count, &loaded);
  jni->EnsureLocalCapacity(count);
  for (jclass type : take_array(jvmti, loaded, count)) on_class_prepare(jvmti, jni, nullptr, type);
}

void on_vm_init(jvmtiEnv* jvmti, JNIEnv* jni, jthread) {
  if (!agent->counting)
    return agent->classes.leave_out("another agent counts, or this JVM is not HotSpot", "everything",
                                    count::Absence::accident);
  agent->threads->on_vm_init(jni);
  if (!agent->hotspot.can_turn_off_intrinsics()) {
    agent->classes.leave_out("this JVM's intrinsics cannot be turned off", "their calls from compiled code");
  }
  // Some were prepared before there were events.
  agent->is_live = true;
  prepare_loaded_classes(jvmti, jni);
}

void on_thread_end(jvmtiEnv*, JNIEnv* jni, jthread) {
  if (agent->threads) agent->threads->on_thread_end(jni);
}

void on_vm_death(jvmtiEnv*, JNIEnv* jni) {
  try {
    agent->results.write(agent->threads ? agent->threads->finish(jni) : Harvest{}, agent->classes);
  } catch (const std::exception& error) {
    if (!agent->results.is_for_count()) say(error.what());
  }
}

std::string property(jvmtiEnv* jvmti, const char* name) {
  char* value = nullptr;
  jvmti->GetSystemProperty(name, &value);
  return take_text(jvmti, value);
}

// The main class or the jar, without the arguments.
std::string program_of(jvmtiEnv* jvmti) {
  const std::string text = property(jvmti, "sun.java.command");
  return text.substr(0, text.find(' '));
}

Results::Settings settings_of(jvmtiEnv* jvmti, const HotSpot& hotspot) {
  Results::Settings settings{{"Java's version", property(jvmti, "java.vm.specification.version")}};
  for (const std::string_view option : hotspot.options()) {
    const std::string_view name = option.substr(0, option.find(':'));
    if (name == "-ea" || name == "-da" || name == "-esa" || name == "-dsa" || name.starts_with("-enable") ||
        name.starts_with("-disable")) {
      settings.emplace_back("Java's assertions", option);
    } else if (option.starts_with("-javaagent:")) {
      // What follows the jar may be a secret.
      settings.emplace_back("Java agents",
                            base_name(option.substr(0, option.find('=')).substr(name.size() + 1)));
    }
  }
  return settings;
}

// A JVM announces this variable, so the preloaded library has taken the option out of it.
void count_children_too(const std::string& folder) {
  Dl_info self{};
  dladdr(&agent, &self);
  const std::string option = fmt::format("-agentpath:{}={}", self.dli_fname, folder);
  const char* found = std::getenv("JAVA_TOOL_OPTIONS");
  const std::string options = found != nullptr ? found : "";
  if (options.find(option) == options.npos) {
    setenv("JAVA_TOOL_OPTIONS", fmt::format("{} \"{}\"", options, option).c_str(), 1);
  }
}

void start(JavaVM* vm, const std::string& option) {
  jvmtiEnv* jvmti = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_2) != JNI_OK || !add_capabilities(jvmti)) {
    fail("this JVM does not let an agent rewrite its classes");
  }
  const HotSpot hotspot(vm, jvmti);
  agent = new Agent{Results(option, program_of(jvmti), settings_of(jvmti, hotspot)), hotspot,
                    Classes(option.ends_with('/') ? count::Hints(option) : count::Hints())};
  on_exit([](int status, void*) { agent->results.write_exit_status(status); }, nullptr);
  agent->hotspot.make_room_for_counters(agent->classes.counts_all());
  if (option.ends_with('/')) count_children_too(option);
  const jvmtiEventCallbacks callbacks{.VMInit = on_vm_init,
                                      .VMDeath = on_vm_death,
                                      .ThreadEnd = on_thread_end,
                                      .ClassFileLoadHook = on_class_file,
                                      .ClassPrepare = on_class_prepare,
                                      .VMStart = on_vm_start,
                                      .NativeMethodBind = on_native_bind};
  jvmti->SetEventCallbacks(&callbacks, sizeof callbacks);
  for (const jvmtiEvent event :
       {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_THREAD_END, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK,
        JVMTI_EVENT_CLASS_PREPARE, JVMTI_EVENT_VM_START, JVMTI_EVENT_NATIVE_METHOD_BIND}) {
    jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr);
  }
}

}  // namespace
}  // namespace hotline::jvm

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void*) {
  const std::string option = options != nullptr ? options : "";
  // Its folder is gone once `hotline count` has ended.
  if (option.ends_with('/') && access(options, F_OK) != 0) return JNI_OK;
  try {
    if (hotline::jvm::agent == nullptr) hotline::jvm::start(vm, option);
    return JNI_OK;
  } catch (const std::exception& error) {
    // A child of `hotline count` must run as ever, and is found to lack its results. A mistyped file is
    // better known now than after the run.
    if (option.ends_with('/')) return JNI_OK;
    hotline::say(error.what());
    return JNI_ERR;
  }
}
