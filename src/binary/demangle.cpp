#include "binary/demangle.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#define HAVE_DECL_BASENAME 1  // Or libiberty.h declares it at odds with <cstring>.
#include <libiberty/demangle.h>

namespace hotline {
namespace {

// The demangler's stack grows with its input, and its output can double with each few bytes of it.
constexpr size_t kLongestMangledName = 8192;
constexpr size_t kLongestDemangledName = 1 << 16;

constexpr std::array<std::string_view, 9> kNumberedClones = {
    ".part", ".isra", ".constprop", ".cold", ".lto_priv", ".llvm", ".__uniq", ".__part", ".specialized"};
constexpr std::array<std::string_view, 2> kPlainClones = {".cold", ".localalias"};

std::string_view without_last_clone_suffix(std::string_view symbol) {
  const size_t dot = symbol.find_last_not_of("0123456789");
  const bool numbered = dot != std::string_view::npos && dot + 1 < symbol.size() && symbol[dot] == '.';
  const auto without_any = [&](std::string_view stem, const auto& suffixes) {
    for (const std::string_view suffix : suffixes) {
      if (stem.size() > suffix.size() && stem.ends_with(suffix))
        return stem.substr(0, stem.size() - suffix.size());
    }
    return symbol;
  };
  return numbered ? without_any(symbol.substr(0, dot), kNumberedClones) : without_any(symbol, kPlainClones);
}

// libiberty's callback demanglers keep their state on the stack, so they may be left by an exception.
void append_demangled(const char* text, size_t size, void* result) {
  auto& name = *static_cast<std::string*>(result);
  if (name.size() + size > kLongestDemangledName) throw std::length_error("demangled name");
  name.append(text, size);
}

void erase_abi_tags(std::string& name) {
  for (size_t tag = 0; (tag = name.find("[abi:", tag)) != std::string::npos;) {
    name.erase(tag, std::min(name.find(']', tag), name.size()) - tag + 1);
  }
}

}  // namespace

std::string demangle(std::string_view symbol) {
  symbol = symbol.substr(0, symbol.find('@', 1));
  for (size_t size = 0; size != symbol.size(); symbol = without_last_clone_suffix(symbol))
    size = symbol.size();
  std::string mangled(symbol);
  if (is_in_fortran_module(symbol))
    return mangled.replace(mangled.find(kFortranModuleMark, 3), kFortranModuleMark.size(), "::").substr(2);
  if (!is_mangled(symbol) || symbol.size() > kLongestMangledName) return mangled;
  try {
    // Rust's older names are valid C++ names too, so Rust goes first.
    std::string name;
    if (rust_demangle_callback(mangled.c_str(), 0, append_demangled, &name) != 0) return name;
    name.clear();
    constexpr int kOptions = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT;
    if (cplus_demangle_v3_callback(mangled.c_str(), kOptions, append_demangled, &name) == 0) return mangled;
    erase_abi_tags(name);
    return name;
  } catch (const std::length_error&) {
    return mangled;
  }
}

}  // namespace hotline
