#include "java/names.h"

#include <unicode/ustring.h>

#include <algorithm>
#include <optional>

namespace hotline::java {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool made_of(std::string_view text, std::string_view alphabet) {
  return !text.empty() && text.find_first_not_of(alphabet) == std::string_view::npos;
}

// A hidden class's name ends with its address, after "+" in the JVM, "." in JVMTI and "/" in Java.
// Before JDK 15 it could be a hash; before 21 a lambda's also had a serial number.
std::string_view without_run_suffix(std::string_view name) {
  if (const size_t mark = name.find_last_of("+./"); mark != std::string_view::npos) {
    const std::string_view tail = name.substr(mark + 1);
    if ((tail.starts_with("0x") && made_of(tail.substr(2), "0123456789abcdef")) ||
        (name[mark] == '/' && made_of(tail, kDigits))) {
      name = name.substr(0, mark);
    }
  }
  const size_t serial = name.rfind('$');
  const bool is_numbered_lambda = serial != std::string_view::npos &&
                                  name.substr(0, serial).ends_with("$$Lambda") &&
                                  made_of(name.substr(serial + 1), kDigits);
  return is_numbered_lambda ? name.substr(0, serial) : name;
}

std::string binary_name(std::string_view internal_name) {
  std::string name = from_modified_utf8(without_run_suffix(internal_name));
  std::ranges::replace(name, '/', '.');
  return name;
}

// Takes one type off the front of `rest`.
std::optional<std::string> take_type(std::string_view& rest) {
  constexpr std::string_view kLetters = "BCDFIJSZV";
  constexpr const char* kPrimitives[] = {"byte", "char",  "double",  "float", "int",
                                         "long", "short", "boolean", "void"};
  const size_t dimensions = rest.find_first_not_of('[');
  if (dimensions == std::string_view::npos) return std::nullopt;
  rest.remove_prefix(dimensions);
  std::string name;
  if (const size_t primitive = kLetters.find(rest[0]); primitive != std::string_view::npos) {
    name = kPrimitives[primitive];
    rest.remove_prefix(1);
  } else {
    const size_t end = rest.find(';');
    if (rest[0] != 'L' || end == std::string_view::npos) return std::nullopt;
    name = binary_name(rest.substr(1, end - 1));
    rest.remove_prefix(end + 1);
  }
  for (size_t each = 0; each < dimensions; ++each) name += "[]";
  return name;
}

}  // namespace

std::string from_modified_utf8(std::string_view text) {
  constexpr UChar32 kReplacement = 0xfffd;
  if (text.empty()) return {};
  UErrorCode status = U_ZERO_ERROR;
  int32_t length = 0;
  std::u16string units(text.size(), 0);
  u_strFromJavaModifiedUTF8WithSub(units.data(), units.size(), &length, text.data(), text.size(),
                                   kReplacement, nullptr, &status);
  std::string result(3 * units.size(), 0);
  u_strToUTF8WithSub(result.data(), result.size(), &length, units.data(), length, kReplacement, nullptr,
                     &status);
  return result.substr(0, length);
}

std::string class_name(std::string_view internal_name) {
  return internal_name.starts_with('[') ? type_name(internal_name) : binary_name(internal_name);
}

std::string package_name(std::string_view internal_class_name) {
  const std::string name = class_name(internal_class_name);
  const size_t dot = name.rfind('.');
  return dot == std::string::npos ? "(default package)" : name.substr(0, dot);
}

std::string type_name(std::string_view descriptor) {
  std::string_view rest = descriptor;
  const auto name = take_type(rest);
  return name && rest.empty() ? *name : from_modified_utf8(descriptor);
}

std::string parameter_list(std::string_view method_descriptor) {
  if (!method_descriptor.starts_with('(')) return from_modified_utf8(method_descriptor);
  std::string list = "(";
  for (std::string_view rest = method_descriptor.substr(1); !rest.starts_with(')');) {
    const auto type = take_type(rest);
    if (!type) return from_modified_utf8(method_descriptor);
    if (list.size() > 1) list += ", ";
    list += *type;
  }
  return list + ")";
}

std::string method_name(std::string_view internal_class_name, std::string_view name,
                        std::string_view method_descriptor, bool overloaded) {
  return class_name(internal_class_name) + "." + from_modified_utf8(name) +
         (overloaded ? parameter_list(method_descriptor) : "");
}

std::string source_file_path(std::string_view internal_class_name, std::string_view source_file) {
  if (source_file.empty()) return {};
  const std::string_view name = without_run_suffix(internal_class_name);
  return from_modified_utf8(name.substr(0, name.rfind('/') + 1)) + from_modified_utf8(source_file);
}

}  // namespace hotline::java
