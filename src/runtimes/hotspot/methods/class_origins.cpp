#include "runtimes/hotspot/methods/class_origins.h"

#include "base/encoding.h"

namespace hotline::hotspot {
namespace {

constexpr std::string_view kClass = "java/lang/Class";
constexpr std::string_view kJdk = "jrt:/";

}  // namespace

std::string origin_of_url(std::string_view protocol, std::string_view path) {
  // The path of a jar: URL is another URL.
  if (const size_t colon = path.find(':'); protocol == "jar" && colon < path.find('/')) {
    protocol = path.substr(0, colon);
    path.remove_prefix(colon + 1);
    if (path.starts_with("//")) path.remove_prefix(std::min(path.find('/', 2), path.size()));
  }
  while (path.size() > 1 && (path.ends_with('/') || path.ends_with('!'))) path.remove_suffix(1);
  const bool is_file = protocol == "file" || protocol == "nested";
  return is_file ? percent_decoded(path) : fmt::format("{}:{}", protocol, percent_decoded(path));
}

std::string ClassOrigins::code_source_of(Address mirror) {
  // Before JDK 24 the field is the VM's (CLASS_INJECTED_FIELDS in share/classfile/javaClasses.hpp).
  const std::optional<Address> declared = objects_.find(mirror, {kClass, "protectionDomain"});
  Address each =
      declared ? objects_.reference_at(*declared) : objects_.reference(mirror, {kClass, kFifthInjectedField});
  if (each != 0) each = objects_.reference(each, {"java/security/ProtectionDomain", "codesource"});
  if (each != 0) each = objects_.reference(each, {"java/security/CodeSource", "location"});
  if (each == 0) return {};
  const auto part = [&](std::string_view name) {
    return objects_.text_of(objects_.reference(each, {"java/net/URL", name}));
  };
  return origin_of_url(part("protocol"), part("path"));
}

std::string ClassOrigins::read(Address klass) {
  const ClassLayout& layout = vm_.layout.klass;
  const Address mirror = objects_.referent(klass, layout.mirror, layout.mirror_is_handle);
  require(vm_.memory.word(mirror + vm_.variable(layout.class_in_mirror)) == klass);
  const Address loader = objects_.reference(mirror, {kClass, "classLoader"});
  const std::optional<Address> module = objects_.find(mirror, {kClass, "module"});  // From JDK 9.
  if (loader == 0 && module) {
    // Until the first module is defined, its classes are the only ones, and do not yet point to it.
    const Address defined = objects_.reference_at(*module);
    return std::string(kJdk) +
           (defined == 0 ? "java.base"
                         : objects_.text_of(objects_.reference(defined, {"java/lang/Module", "name"})));
  }
  if (!module && (loader == 0 || objects_.class_name_of(loader) == "sun/misc/Launcher$ExtClassLoader"))
    return std::string(kJdk);
  return code_source_of(mirror);
}

// A collection may move an object while it is read, so a new origin must read the same twice.
std::string ClassOrigins::read_soundly(Address klass) {
  constexpr int kAttempts = 3;
  std::optional<std::string> earlier;
  for (int attempt = 0; attempt < kAttempts; ++attempt, vm_.memory.forget()) {
    try {
      std::string origin = read(klass);
      if (origin == earlier) confirmed_.insert(origin);
      if (confirmed_.contains(origin)) return origin;
      earlier = std::move(origin);
    } catch (const BadStructure&) {
      earlier.reset();
    }
  }
  return {};
}

// A package of the JDK lies in one module, so its other classes need no look at the heap.
std::string ClassOrigins::of(Address klass, const std::string& package) {
  constexpr size_t kMostPackages = 1 << 14;
  const std::pair<Address, std::string> key(vm_.memory.get(klass, vm_.layout.klass.loader), package);
  if (const auto known = modules_.find(key); known != modules_.end()) return known->second;
  std::string origin = read_soundly(klass);
  if (origin.starts_with(kJdk) && modules_.size() < kMostPackages) modules_.emplace(key, origin);
  return origin;
}

}  // namespace hotline::hotspot
