#include "runtimes/kit/traits.h"
#include "runtimes/python/python_process.h"

namespace hotline::python {
namespace {

class PythonRuntime final : public Runtime {
 public:
  std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const override {
    // Another tool's file never has Python's frames, so its native ones are all that there is to show.
    if (host.target().origin) return nullptr;
    const auto shared = kit::recognise<Shared>(mapping, [](const ElfFile& elf) {
      return Binary::is_python(elf) ? std::make_shared<Shared>(elf) : nullptr;
    });
    return shared ? make_process(host, mapping, shared) : nullptr;
  }
};

RuntimeRules rules() {
  using enum Provenance;
  using enum Role;
  return {
      .code = {{.provenance = user, .file = R"(^<(?:stdin|i?python-input))"},
               {.provenance = platform, .file = "^<frozen "},
               {.provenance = platform, .origin = kLauncher},
               // Methods that dataclasses and the like have written, or the program of `python -c`.
               {.provenance = package, .file = "^(<.*)"},
               {.provenance = package, .file = R"(^(.*/(?:site|dist)-packages/[^/]+))"},
               {.provenance = platform, .file = R"(/lib(?:64)?/python3\.?\d+t?(?:/|\.zip/)|^/etc/python)"},
               {.provenance = package, .file = R"(^(/usr/(?:local/)?(?:share|lib|libexec|s?bin)/[^/]+))"}},
      .vm_binaries = R"(/(?:lib)?python3[\d.]*t?(?:\.so[\d.]*)?$|/lib-dynload/)",
      .functions = {
          // The ways from Python into C.
          {glue, R"(ffi_call|_ctypes_callproc|_call_function_pointer|PyCFuncPtr_call|cdata_call|__Pyx_|)"
                 R"(pybind11::cpp_function::|nanobind::detail::nb_func_)"},
          // NumPy's, from an operator or a function to the loop or the BLAS routine that does the work.
          {glue,
           R"(ufunc_generic_|PyUFunc_Gener|dispatcher_vectorcall|generic_wrapped_legacy_loop|reduce_loop$|)"
           R"(execute_ufunc_loop|try_trivial_single_output_loop|npy_forward_method|cblas_matrixproduct|)"
           R"(PyArray_(?:MatrixProduct|GenericBinary)|C?(?:DOUBLE|FLOAT)_matmul(?:_matrixmatrix|$)|)"
           R"(array_(?:inplace_)?(?:add|subtract|multiply|true_divide|power|richcompare|matrix\w+)$)"},
          {idle, R"(Thread\.join$|_wait_for_tstate_lock$)"},
          {condition, R"(Condition\.wait$|(?:Simple)?Queue\.get$)"}}};
}

}  // namespace

RuntimeTraits traits() {
  return {.kind = kRuntime,
          .key = "python",
          .label = "Python",
          .hue = 95,
          .make = std::make_unique<PythonRuntime>,
          .vm_name = "Python",
          .needs_recipe = true,
          .rules = rules,
          .source = {.interpreters = {"python"}},
          .heap = {.explains_collector = true}};
}

}  // namespace hotline::python
