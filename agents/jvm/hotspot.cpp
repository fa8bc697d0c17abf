#include "jvm/hotspot.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "jvm/rewrite/support.h"

namespace hotline::jvm {
namespace {

// Up to this version a jmethodID points to a pointer to the Method.
constexpr int kNewestKnownJdk = 25;

struct Limit {
  std::string_view flag;
  uint32_t value;
  size_t size = sizeof(uint32_t);  // Some are wider, but no default needs the upper half.
};

// A prologue and one counter take 34 bytes.
constexpr Limit kRoomForCounters[] = {
    {"DontCompileHugeMethods", 0, sizeof(bool)},
    {"MaxTrivialSize", 40},
    {"MaxInlineSize", kMostBytesInlinedAnywhere},
};

// With counters everywhere, inlining a large method costs the compiler more than it saves the program. And
// Math.min and its like, no longer intrinsics, must still become conditional moves.
constexpr Limit kForCountersEverywhere[] = {
    {"FreqInlineSize", 250},
    {"InlineSmallCode", 1500},
    {"BlockLayoutMinDiamondPercentage", 2},
};

template <typename T>
T load(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

std::string_view text_at(const char* address) {
  const char* text = load<const char*>(address);
  return text != nullptr ? text : "";
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

// The JVM knows these by their intrinsic ids, and runs their instructions all the same.
bool is_only_marked(std::string_view type) {
  return is_one_of(type, {kObjectClass, "java/lang/reflect/Method", "jdk/internal/vm/Continuation"});
}

// The interpreter replaces these too, and the collector needs Reference.get replaced. Compiling their
// instructions could change the last bit of a result in the middle of a run.
bool must_stay_intrinsic(std::string_view type, const MethodName& method) {
  if (is_one_of(type, {"java/lang/Math", "java/lang/StrictMath"})) {
    return is_one_of(method.name,
                     {"sin", "cos", "tan", "tanh", "log", "log10", "exp", "pow", "sqrt", "cbrt", "fma"}) ||
           (method.name == "abs" && method.descriptor == "(D)D");
  }
  if (type == "java/lang/Float") return is_one_of(method.name, {"float16ToFloat", "floatToFloat16"});
  return is_one_of(type, {"java/lang/ref/Reference", "java/util/zip/CRC32C"});
}

}  // namespace

HotSpot::HotSpot(JavaVM* vm, jvmtiEnv* jvmti) : jvmti_(jvmti) {
  Dl_info where{};
  if (dladdr(vm->functions, &where) != 0) library_ = dlopen(where.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  jint version = 0;
  jvmti->GetVersionNumber(&version);
  if ((version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR <= kNewestKnownJdk) {
    intrinsic_id_ = field("Method", "_intrinsic_id");
  }
}

template <typename T>
T HotSpot::published(const std::string& name) const {
  const void* address = library_ != nullptr ? dlsym(library_, ("gHotSpotVM" + name).c_str()) : nullptr;
  return address != nullptr ? load<T>(static_cast<const char*>(address)) : T{};
}

// Every row starts with a type's name, and the last has none.
template <typename Match>
const char* HotSpot::find_row(const std::string& table, Match match) const {
  const auto type_name = published<uint64_t>(table + "EntryTypeNameOffset");
  const auto stride = published<uint64_t>(table + "EntryArrayStride");
  for (const char* row = published<const char*>(table + "s"); row != nullptr; row += stride) {
    const std::string_view type = text_at(row + type_name);
    if (type.empty()) break;
    if (match(type, row)) return row;
  }
  return nullptr;
}

std::optional<HotSpot::Field> HotSpot::field(std::string_view type, std::string_view name) const {
  const auto column = [&](const char* which) {
    return published<uint64_t>(std::string("StructEntry") + which + "Offset");
  };
  const uint64_t field_name = column("FieldName");
  const char* row = find_row("Struct", [&](std::string_view its_type, const char* each) {
    return its_type == type && text_at(each + field_name) == name;
  });
  if (row == nullptr) return std::nullopt;
  return Field{text_at(row + column("TypeString")), load<uint64_t>(row + column("Offset")),
               load<char*>(row + column("Address"))};
}

uint64_t HotSpot::size_of(std::string_view type) const {
  const char* row =
      find_row("Type", [&](std::string_view its_type, const char*) { return its_type == type; });
  return row != nullptr ? load<uint64_t>(row + published<uint64_t>("TypeEntrySizeOffset")) : 0;
}

std::vector<std::string_view> HotSpot::options() const {
  const auto array = field("Arguments", "_jvm_args_array");
  const auto count = field("Arguments", "_num_jvm_args");
  std::vector<std::string_view> options(array && count ? load<int>(count->address) : 0);
  for (size_t i = 0; i < options.size(); ++i)
    options[i] = text_at(load<const char*>(array->address) + i * sizeof(char*));
  return options;
}

HotSpot::Flag HotSpot::flag(std::string_view wanted) const {
  constexpr uint32_t kOriginMask = 15;  // 0 is the default.
  const std::string_view type = size_of("JVMFlag") != 0 ? "JVMFlag" : "Flag";
  const auto table = field(type, "flags");
  const auto count = field(type, "numFlags");
  const auto name = field(type, "_name");
  const auto address = field(type, "_addr");
  const auto origin = field(type, "_flags");
  if (!table || !count || !name || !address || !origin) return {};
  const char* flag = load<const char*>(table->address);
  for (uint64_t left = load<uint64_t>(count->address), size = size_of(type); left > 0; --left, flag += size) {
    if (text_at(flag + name->offset) == wanted)
      return {load<char*>(flag + address->offset),
              (load<uint32_t>(flag + origin->offset) & kOriginMask) == 0};
  }
  return {};
}

uint64_t HotSpot::heap_size() const {
  const Flag size = flag("MaxHeapSize");
  return size.value != nullptr ? load<uint64_t>(size.value) : 0;
}

void HotSpot::make_room_for_counters(bool everywhere) const {
  const auto set = [&](const Limit& limit) {
    if (const Flag found = flag(limit.flag); found.is_default)
      std::memcpy(found.value, &limit.value, limit.size);
  };
  std::ranges::for_each(kRoomForCounters, set);
  if (everywhere) std::ranges::for_each(kForCountersEverywhere, set);
}

void HotSpot::turn_off_intrinsics(jclass type, const std::string& name, Classes& classes) const {
  const auto is_under = [&](std::string_view package) { return name.starts_with(package); };
  const bool may_have_some =
      is_under("java/") || is_under("jdk/") || is_under("sun/") || is_under("com/sun/crypto/");
  if (!intrinsic_id_ || !may_have_some || is_only_marked(name)) return;
  const size_t width = intrinsic_id_->type == "u1" ? 1 : 2;
  jint count = 0;
  jmethodID* methods = nullptr;
  jvmti_->GetClassMethods(type, &count, &methods);
  for (jmethodID method : take_array(jvmti_, methods, count)) {
    char* id = load<char*>(reinterpret_cast<const char*>(method)) + intrinsic_id_->offset;
    jboolean is_native = JNI_TRUE;
    if (std::any_of(id, id + width, std::identity())) jvmti_->IsMethodNative(method, &is_native);
    if (is_native) continue;
    if (const MethodName its = name_of(jvmti_, method); must_stay_intrinsic(name, its)) {
      classes.leave_out("the JVM runs an intrinsic in their place", dotted(name) + "." + its.name);
    } else {
      std::memset(id, 0, width);
    }
  }
}

}  // namespace hotline::jvm
