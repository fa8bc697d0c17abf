// Counts a CPython's bytecode. The preloaded library starts this before Python's main(), and from then on
// each code object that is about to run is replaced with a copy that has counters. What the program compiles,
// loads and caches stays as it is.

#include <dlfcn.h>

#include <map>
#include <set>

#include "python/counters.h"
#include "python/disguise.h"
#include "python/ends.h"
#include "python/instrument.h"

namespace hotline::pycount {
namespace {

constexpr python::Layout kLayouts[] = {
#include "runtimes/python/free_threaded_layouts.inc"
#include "runtimes/python/layouts.inc"
};

count::ResultsFile* results = nullptr;
const count::Hints* hints = nullptr;
enum class Stage : uint8_t { before_python, python_starts, counting, over };
Stage stage = Stage::before_python;

// No C++ exception may pass through Python.
template <typename Work>
void or_leave_out(const Work& work) {
  try {
    work();
  } catch (const std::exception& error) {
    results->leave_out(error.what(), fmt::format("Python in process {}", getpid()));
  }
}

// Other interpreters may have a GIL of their own, and cannot use this one's objects.
bool should_count(Object* code) {
  return stage == Stage::counting && original_of(code) == nullptr &&
         PyInterpreterState_Get() == PyInterpreterState_Main();
}

// Only for a function that nothing has been specialised for since its code was set.
void adopt(Object* function) {
  if (!should_count(code_of(function))) return;
  or_leave_out(
      [&] { Py_DecRef(std::exchange(code_of(function), with_counters(code_of(function)).release())); });
}

void adopt_assigned_code() {
  GetSetDef& code = getset_of(PyFunction_Type, "__code__");
  static const auto kSet = code.set;
  code.set = [](Object* function, Object* value, void* closure) {
    const int status = kSet(function, value, closure);
    if (status == 0) adopt(function);
    return status;
  };
}

// Those of the import system, for the most part.
void adopt_earlier_functions() {
  const Ref objects(PyObject_CallMethod(import_unseen("gc").get(), "get_objects", nullptr));
  for (ssize_t index = 0; index < PyList_Size(objects.get()); ++index) {
    Object* object = PyList_GetItem(objects.get(), index);
    // It fails for one that is being made, and has yet to get its closure.
    if (type_of(object) == &PyFunction_Type &&
        PyObject_SetAttrString(object, "__code__", code_of(object)) != 0)
      PyErr_Clear();
  }
}

std::vector<std::string> texts_in_sys(const char* name) {
  const Ref all(PySequence_Tuple(PySys_GetObject(name)));
  std::vector<std::string> texts;
  for (Object* text : items_of(all.get())) texts.push_back(text_of(text));
  return texts;
}

void write_settings() {
  const Ref level = attribute(PySys_GetObject("flags"), "optimize");
  const char* seed = std::getenv("PYTHONHASHSEED");
  results->setting("Python's version",
                   fmt::format("3.{}{}", layout->minor(), layout->is_free_threaded ? "t" : ""));
  results->setting("Python's level of -O", std::to_string(PyLong_AsLong(level.get())));
  results->setting("PYTHONHASHSEED", seed != nullptr ? seed : "random");
}

// The first code after Python's own start-up is site.py, or the program.
void begin_if_python_has() {
  if (stage != Stage::python_starts || Py_IsInitialized() == 0) return;
  stage = Stage::over;
  or_leave_out([] {
    counters = new Counters(*results);
    const std::vector<std::string> command = texts_in_sys("orig_argv");
    const std::vector<std::string> arguments = texts_in_sys("argv");
    const bool names_module =
        !arguments.empty() && arguments[0] == "-m" && arguments.size() <= command.size();
    auto& program = counters->header().program;
    if (!arguments.empty())
      (names_module ? command.end()[-std::ssize(arguments)] : arguments[0]).copy(program, sizeof program - 1);
    write_settings();
    start_instrumenting(*hints);
    disguise_counted_code();
    watch_forks_and_ends(!command.empty() && command.back() == "--multiprocessing-fork");
    adopt_assigned_code();
    Py_AtExit([] { stage = Stage::over; });
    stage = Stage::counting;
    adopt_earlier_functions();
  });
}

// From 3.12 Python tells of each new function, and runs a module as one too.
void watch_new_functions() {
  const int watcher = PyFunction_AddWatcher([](int event, Object* function, Object*) {
    constexpr int kCreated = 0;
    if (event != kCreated) return 0;
    begin_if_python_has();
    adopt(function);
    return 0;
  });
  if (watcher < 0) std::ignore = Ref(nullptr);
}

// 3.11 tells only that it is about to run some code. The next frame of that code is then run as another.
// While frames go through us calls are not inlined, so that lasts no longer than it must.
class Python311 {
 public:
  static void watch() {
    PySys_AddAuditHook(on_event, nullptr);
    static const auto kMake = slots_of(PyFunction_Type).make_new;
    slots_of(PyFunction_Type).make_new = [](Object* type, Object* arguments, Object* keywords) {
      Object* function = kMake(type, arguments, keywords);
      if (function != nullptr) adopt(function);
      return function;
    };
    static const auto kFree = slots_of(PyFunction_Type).free;
    slots_of(PyFunction_Type).free = [](Object* function) {
      or_leave_out([&] { note_if_missed(code_of(function)); });
      kFree(function);
    };
  }

 private:
  // The start of _PyInterpreterFrame, in Include/internal/pycore_frame.h.
  struct Frame {
    Object* function;
    Object* globals;
    Object* builtins;
    Object* locals;
    Object* code;
  };

  // PyEval_EvalCode and PyFunction_New tell of nothing, but the function that they make comes to an end, and
  // code that has run has warmed up (co_warmup, in Include/cpython/code.h).
  static void note_if_missed(Object* code) {
    constexpr int16_t kCold = -8;
    if (!should_count(code) || field_at<int16_t>(code, layout->flags.end()) == kCold) return;
    const std::string name = text_of(field_at<Object*>(code, layout->name));
    const std::string file = text_of(field_at<Object*>(code, layout->file));
    static auto& noted = *new std::set<std::pair<std::string, std::string>>;
    // The import system was running before we were.
    if (!hints->allow(name) || file.starts_with("<frozen importlib") || !noted.emplace(name, file).second)
      return;
    results->leave_out("Python 3.11 does not tell of code that C runs by itself", name + " in " + file,
                       count::Absence::of_code);
  }

  static int on_event(const char* event, Object* arguments, void* /*data*/) {
    if (event != std::string_view("exec") || items_of(arguments).size() != 1) return 0;
    begin_if_python_has();
    if (!should_count(items_of(arguments)[0])) return 0;
    or_leave_out([&] { awaited()[PyGILState_GetThisThreadState()] = items_of(arguments)[0]; });
    const FrameEvaluator current = _PyInterpreterState_GetEvalFrameFunc(PyInterpreterState_Main());
    if (current != evaluate) usual_ = current;
    _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Main(), evaluate);
    return 0;
  }

  static Object* evaluate(void* thread, void* raw_frame, int is_throw) {
    const Frame& frame = *static_cast<Frame*>(raw_frame);
    const auto found = awaited().find(PyGILState_GetThisThreadState());
    if (found == awaited().end() || found->second != frame.code || frame.locals == nullptr)
      return usual_(thread, raw_frame, is_throw);
    awaited().erase(found);
    if (awaited().empty()) _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Main(), usual_);
    Ref code = Ref::share(frame.code);
    or_leave_out([&] { code = with_counters(frame.code); });
    return PyEval_EvalCodeEx(code.get(), frame.globals, frame.locals, nullptr, 0, nullptr, 0, nullptr, 0,
                             nullptr, PyFunction_GetClosure(frame.function));
  }

  // By thread.
  static std::map<void*, const Object*>& awaited() {
    static auto& codes = *new std::map<void*, const Object*>;
    return codes;
  }

  static inline FrameEvaluator usual_ = nullptr;
};

// Every interpreter imports _codecs as it starts, whatever its options.
void on_new_interpreter() {
  if (stage != Stage::before_python) {
    results->leave_out("only the first interpreter of a process is counted", "subinterpreters",
                       count::Absence::of_code);
    return;
  }
  stage = Stage::python_starts;
  layout->minor() == 11 ? Python311::watch() : watch_new_functions();
}

void wait_for_python() {
  BuiltInModule* module = PyImport_Inittab;
  while (module->name != nullptr && module->name != std::string_view("_codecs")) ++module;
  if (module->name == nullptr) fail("it has no built-in module _codecs");
  static const auto kInitialise = module->initialise;
  module->initialise = [] {
    or_leave_out(on_new_interpreter);
    return kInitialise();
  };
}

// Empty if this Python can be counted, and then its layout is set.
std::string refused_name() {
  constexpr unsigned long kReleaseCandidate = 0xc;  // Opcodes change until then.
  if (Py_GetVersion == nullptr) return "PyPy";
  const std::string_view banner = Py_GetVersion();
  std::string name = fmt::format("Python {}", banner.substr(0, banner.find(' ')));
  if (dlsym(RTLD_DEFAULT, "_Py_NegativeRefcount") != nullptr) return "a debug build of " + name;
  if (&Py_Version == nullptr || Py_Version >> 24 != 3 || (Py_Version >> 4 & 15) < kReleaseCandidate)
    return name;
  const bool is_free_threaded = dlsym(RTLD_DEFAULT, "_Py_DecRefShared") != nullptr;
  for (const python::Layout& row : kLayouts) {
    if (row.minor() == static_cast<int>(Py_Version >> 16 & 255) && row.is_free_threaded == is_free_threaded)
      layout = &row;
  }
  return layout != nullptr ? "" : name;
}

}  // namespace
}  // namespace hotline::pycount

extern "C" [[gnu::visibility("default")]] void hotline_start_counting_python(const char* folder) {
  using namespace hotline::pycount;
  try {
    hints = new hotline::count::Hints(folder);
    results = new hotline::count::ResultsFile(folder, "python");
    if (const std::string name = refused_name(); !name.empty()) {
      results->leave_out("only releases of CPython 3.11 to 3.15 can be counted", name);
    } else {
      or_leave_out(wait_for_python);
    }
  } catch (const std::exception&) {
    // Standard error is the program's. `hotline count` finds that this Python gave no results.
  }
}
