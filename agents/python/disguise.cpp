#include "python/disguise.h"

#include "python/instrument.h"

namespace hotline::pycount {
namespace {

// The types as they were.
TypeBody plain_code;
TypeBody plain_traceback;
GetSetDef plain_f_lasti;

// No C++ exception may pass through Python.
template <typename Make>
Object* or_out_of_memory(const Make& make) {
  try {
    return make();
  } catch (const std::exception&) {
    return PyErr_NoMemory();
  }
}

Object* undisguised(Object* object) {
  const Original* original = original_of(object);
  return original != nullptr ? original->code : object;
}

std::string_view name_of(Object* text) {
  const char* name = PyUnicode_AsUTF8AndSize(text, nullptr);
  if (name == nullptr) PyErr_Clear();
  return name != nullptr ? name : "";
}

Object* get_code_attribute(Object* code, Object* name) {
  const Original* original = original_of(code);
  if (original == nullptr) return plain_code.get_attribute(code, name);
  // The code inside stays counted, since that is what functions and frames are found to have.
  if (name_of(name) != "co_consts") return plain_code.get_attribute(original->code, name);
  return PyTuple_GetSlice(field_at<Object*>(code, constants_offset()), 0,
                          std::ssize(items_of(field_at<Object*>(original->code, constants_offset()))));
}

using Move = uint32_t (count::PythonPlan::*)(uint32_t) const;

Ref moved(Object* offset, Object* code, Move move) {
  Original* original = original_of(code);
  const long bytes = PyLong_AsLong(offset);
  PyErr_Clear();
  if (original == nullptr || bytes < 0) return Ref::share(offset);
  const long unit = (original->whole_plan().*move)(bytes / python::kUnitBytes);
  return Ref(PyLong_FromLong(unit * python::kUnitBytes));
}

Ref moved_in_frame(Object* offset, Object* frame, Move move) {
  return moved(offset, Ref(PyFrame_GetCode(frame)).get(), move);
}

Object* get_f_lasti(Object* frame, void* closure) {
  return or_out_of_memory([&] {
    return moved_in_frame(Ref(plain_f_lasti.get(frame, closure)).get(), frame, &count::PythonPlan::old_unit)
        .release();
  });
}

// Include/cpython/traceback.h
struct TracebackBody {
  Object* next;
  Object* frame;
  int lasti;
};

Object* get_traceback_attribute(Object* traceback, Object* name) {
  Object* value = plain_traceback.get_attribute(traceback, name);
  Object* frame = body_of<TracebackBody>(traceback).frame;
  if (value == nullptr || frame == nullptr || name_of(name) != "tb_lasti") return value;
  return or_out_of_memory(
      [&] { return moved_in_frame(Ref(value).get(), frame, &count::PythonPlan::old_unit).release(); });
}

Object* make_traceback(Object* type, Object* arguments, Object* keywords) {
  Object* made = plain_traceback.make_new(type, arguments, keywords);
  if (made == nullptr) return nullptr;
  return or_out_of_memory([&] {
    Ref traceback(made);
    auto& body = body_of<TracebackBody>(made);
    const Ref offset =
        moved_in_frame(Ref(PyLong_FromLong(body.lasti)).get(), body.frame, &count::PythonPlan::new_unit);
    body.lasti = static_cast<int>(PyLong_AsLong(offset.get()));
    return traceback.release();
  });
}

// Stands in for a callback of sys.monitoring. `self` is the callback, and how many offsets follow the code.
Object* call_monitor(Object* self, Object* const* arguments, ssize_t count, Object* /*keywords*/) {
  return or_out_of_memory([&] {
    std::vector<Object*> passed(arguments, arguments + count);
    std::vector<Ref> offsets;
    for (long index = 1; index < count && index <= PyLong_AsLong(items_of(self)[1]); ++index)
      passed[index] =
          offsets.emplace_back(moved(arguments[index], arguments[0], &count::PythonPlan::old_unit)).get();
    return PyObject_Vectorcall(items_of(self)[0], passed.data(), count, nullptr);
  });
}

constexpr int kFastCallWithKeywords = 0x82;
MethodDef monitor_method{"hotline", call_monitor, kFastCallWithKeywords};

// Include/cpython/monitoring.h
int offsets_of_event(long event) {
  constexpr long kLine = 1 << 5;
  const long jumps_and_branches = layout->minor() >= 14 ? 1 << 7 | 3 << 8 | 1 << 18 : 3 << 7;
  return event == kLine ? 0 : (event & jumps_and_branches) != 0 ? 2 : 1;
}

Object* register_monitor(Call call) {
  if (call.count != 3) return call.proceed();
  return or_out_of_memory([&]() -> Object* {
    const int offsets = offsets_of_event(PyLong_AsLong(call.arguments[1]));
    PyErr_Clear();
    Ref callback = Ref::share(call.arguments[2]);
    if (offsets > 0 && callback.get() != &_Py_NoneStruct) {
      const Ref self(Py_BuildValue("(Oi)", callback.get(), offsets));
      callback = Ref(PyCMethod_New(&monitor_method, self.get(), nullptr, nullptr));
    }
    Object* const arguments[] = {call.arguments[0], call.arguments[1], callback.get()};
    call.arguments = arguments;
    Object* earlier = call.proceed();
    if (earlier == nullptr || type_of(earlier) != &PyCFunction_Type ||
        body_of<MethodDef*>(earlier) != &monitor_method)
      return earlier;
    return Ref::share(items_of(field_at<Object*>(Ref(earlier).get(), layout->bound_self))[0]).release();
  });
}

Ref without_counters(Object* value, int depth) {
  if (depth == 0) return Ref::share(undisguised(value));
  if (type_of(value) == &PyDict_Type) {
    Ref copy(PyDict_New());
    Object* key = nullptr;
    Object* item = nullptr;
    for (ssize_t place = 0; PyDict_Next(value, &place, &key, &item) != 0;)
      PyDict_SetItem(copy.get(), key, without_counters(item, depth - 1).get());
    return copy;
  }
  if (type_of(value) != &PyTuple_Type && type_of(value) != &PyList_Type) return without_counters(value, 0);
  Ref copy(PySequence_List(value));
  for (ssize_t index = 0; index < PyList_Size(copy.get()); ++index)
    PyList_SetItem(copy.get(), index,
                   without_counters(PyList_GetItem(copy.get(), index), depth - 1).release());
  return type_of(value) == &PyList_Type ? std::move(copy) : Ref(PySequence_Tuple(copy.get()));
}

// Counters cannot be marshalled, so nothing with them ever reaches a file.
Object* marshal_originals(Call call, bool takes_keywords) {
  constexpr int kDeepest = 4;
  Object* result = call.proceed();
  if (result != nullptr || call.count == 0 || PyErr_Occurred() != PyExc_ValueError) return result;
  PyErr_Clear();
  return or_out_of_memory([&] {
    const size_t named = takes_keywords && call.keywords != nullptr ? items_of(call.keywords).size() : 0;
    std::vector<Object*> arguments(call.arguments, call.arguments + call.count + named);
    const Ref value = without_counters(arguments[0], kDeepest);
    arguments[0] = value.get();
    call.arguments = arguments.data();
    return call.proceed();
  });
}

}  // namespace

void disguise_counted_code() {
  TypeBody& code = slots_of(PyCode_Type);
  plain_code = code;
  code.get_attribute = get_code_attribute;
  code.hash = [](Object* self) { return plain_code.hash(undisguised(self)); };
  code.compare = [](Object* left, Object* right, int how) {
    return plain_code.compare(undisguised(left), undisguised(right), how);
  };

  // copy.replace() takes the method from the type. From 3.13 it has two names.
  for (MethodDef* method = code.methods; method->name != nullptr; ++method) {
    if (method->name != std::string_view("replace") && method->name != std::string_view("__replace__"))
      continue;
    wrap(*method, [](Call call) {
      call.self = undisguised(call.self);
      return call.proceed();
    });
  }

  TypeBody& traceback = slots_of(PyTraceBack_Type);
  plain_traceback = traceback;
  traceback.get_attribute = get_traceback_attribute;
  traceback.make_new = make_traceback;
  GetSetDef& f_lasti = getset_of(PyFrame_Type, "f_lasti");
  plain_f_lasti = f_lasti;
  f_lasti.get = get_f_lasti;

  const Ref marshal = import_unseen("marshal");
  wrap(marshal.get(), "dump",
       [](const Call& call) { return marshal_originals(call, layout->minor() >= 13); });
  wrap(marshal.get(), "dumps",
       [](const Call& call) { return marshal_originals(call, layout->minor() >= 13); });
  if (Object* monitoring = PySys_GetObject("monitoring"))
    wrap(monitoring, "register_callback", [](const Call& call) { return register_monitor(call); });
}

}  // namespace hotline::pycount
