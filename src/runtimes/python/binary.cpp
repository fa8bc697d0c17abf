#include "runtimes/python/binary.h"

#include <algorithm>

#include "base/text.h"

namespace hotline::python {
namespace {

constexpr Layout kLayouts[] = {
#include "runtimes/python/layouts.inc"
};
constexpr Layout kFreeThreadedLayouts[] = {
#include "runtimes/python/free_threaded_layouts.inc"
};

bool is_pypy(const ElfFile& elf) { return elf.find_export("pypy_main_startup").has_value(); }

ElfSymbol exported(const ElfFile& elf, std::string_view name) {
  return elf.find_export(name).value_or(ElfSymbol{});
}

// As the file has it, before the program has run.
uint64_t word_in(const ElfFile& elf, std::string_view variable, uint32_t offset = 0) {
  const auto symbol = elf.find_export(variable);
  return symbol ? kit::Record{.bytes = elf.bytes_at(symbol->address)}[Pointer(offset)] : 0;
}

// Py_Version came with 3.11, and PyAIter_Check with 3.10. Only its name tells what an older one is.
kit::Version version_of(const ElfFile& elf) {
  if (const uint64_t number = word_in(elf, "Py_Version")) {
    const auto byte = [&](int index) { return static_cast<int>(number >> 8 * index & 0xff); };
    return {byte(3), byte(2), byte(1)};
  }
  if (elf.find_export("PyAIter_Check")) return {3, 10};
  const auto named = kit::text_after(as_bytes(base_name(elf.path())), "python");
  const kit::Version version = kit::Version::parse(named.value_or(""));
  return version.major == 3 && version.minor >= 10 ? kit::Version{} : version;
}

Layout supported_layout(const ElfFile& elf) {
  if (is_pypy(elf)) kit::refuse(fmt::format("PyPy at {}", elf.path()), "is not CPython");
  const kit::Version version = version_of(elf);
  const std::string name =
      fmt::format("Python {} at {}", version.minor < 0 ? "of no known version" : version.text(), elf.path());
  Layout layout = kit::choose_version(kLayouts, version, name);
  if (elf.find_export("_Py_NegativeRefcount")) kit::refuse(name, "is a debug build");
  if (layout.minor() < 13) return layout;

  // internal/pycore_debug_offsets.h: a mark, the version, whether it is free-threaded, and offsets.
  const auto published = [&](uint32_t place) { return word_in(elf, "_PyRuntime", place); };
  if (published(16) != 0) layout = kit::choose_version(kFreeThreadedLayouts, version, name);
  const auto agrees = [&](Layout::Published each) { return published(each.place) == each.expected; };
  if (published(8) != word_in(elf, "Py_Version") || !std::ranges::all_of(layout.published, agrees))
    kit::refuse(name, "is not laid out as that version's headers say");
  using Interpreter = Layout::Interpreter;
  for (uint32_t Interpreter::*member : {&Interpreter::next, &Interpreter::threads, &Interpreter::gil,
                                        &Interpreter::collector, &Interpreter::collecting}) {
    layout.interpreter.*member = published(layout.published_interpreter.*member);
  }
  return layout;
}

}  // namespace

bool Binary::is_python(const ElfFile& elf) {
  return elf.is_x86_64() && (elf.find_export("PyEval_EvalFrameEx") || is_pypy(elf));
}

Binary::Binary(const ElfFile& elf)
    : layout(supported_layout(elf)),
      runtime(raw(exported(elf, "_PyRuntime").address)),
      code_type(raw(exported(elf, "PyCode_Type").address)),
      bound_function_type(raw(exported(elf, "PyCFunction_Type").address)),
      interpreter(exported(elf, "_PyEval_EvalFrameDefault")) {
  if (runtime == 0) kit::refuse(fmt::format("Python at {}", elf.path()), "does not export _PyRuntime");
}

}  // namespace hotline::python
