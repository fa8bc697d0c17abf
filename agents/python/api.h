#pragma once

#include <sys/types.h>

#include <cstdint>

// The part of CPython's C interface that the agent uses. It is declared here, and weak, so that one file
// loads into every version and build, even those that it then refuses.

namespace hotline::pycount {

// The rest of its header varies.
struct Object {
  ssize_t references;  // In a build with the GIL.
};

// Include/methodobject.h, descrobject.h and object.h.
struct MethodDef {
  const char* name;
  Object* (*function)(Object*, Object* const*, ssize_t, Object*);  // The fullest of the calling conventions.
  int flags;
  const char* doc;
};
struct GetSetDef {
  const char* name;
  Object* (*get)(Object*, void*);
  int (*set)(Object*, Object*, void*);
  const char* doc;
  void* closure;
};
struct TypeSlot {
  int number;
  void* function;
};
struct TypeSpec {
  const char* name;
  int size;
  int item_size;
  unsigned flags;
  const TypeSlot* slots;
};
// A PyTypeObject from its tp_name on.
struct TypeBody {
  void* before_free[3];
  void (*free)(Object*);
  void* before_hash[8];
  ssize_t (*hash)(Object*);
  void* before_get_attribute[2];
  Object* (*get_attribute)(Object*, Object*);
  void* before_compare[6];
  Object* (*compare)(Object*, Object*, int);
  void* before_methods[3];
  MethodDef* methods;
  void* members;
  GetSetDef* getset;
  void* before_new[7];
  Object* (*make_new)(Object*, Object*, Object*);
};
// Include/import.h
struct BuiltInModule {
  const char* name;
  Object* (*initialise)();
};
using FrameEvaluator = Object* (*)(void* thread, void* frame, int is_throw);

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
#define HOTLINE_PYTHON [[gnu::weak, gnu::visibility("default")]] extern
extern "C" {
HOTLINE_PYTHON const unsigned long Py_Version;
HOTLINE_PYTHON Object* PyExc_ValueError;
HOTLINE_PYTHON BuiltInModule* PyImport_Inittab;
HOTLINE_PYTHON Object _Py_NoneStruct, PyCFunction_Type, PyCode_Type, PyDict_Type, PyFrame_Type,
    PyFunction_Type, PyList_Type, PyTraceBack_Type, PyTuple_Type;

HOTLINE_PYTHON int Py_AtExit(void (*)());
HOTLINE_PYTHON void Py_DecRef(Object*);
HOTLINE_PYTHON const char* Py_GetVersion();
HOTLINE_PYTHON void Py_IncRef(Object*);
HOTLINE_PYTHON int Py_IsInitialized();
HOTLINE_PYTHON Object* PyBytes_FromStringAndSize(const char*, ssize_t);
HOTLINE_PYTHON Object* PyCMethod_New(MethodDef*, Object* self, Object* module, Object* owner);
HOTLINE_PYTHON int PyDict_DelItemString(Object*, const char*);
HOTLINE_PYTHON Object* PyDict_GetItemString(Object*, const char*);
HOTLINE_PYTHON Object* PyDict_New();
HOTLINE_PYTHON int PyDict_Next(Object*, ssize_t*, Object** key, Object** value);
HOTLINE_PYTHON int PyDict_SetItem(Object*, Object*, Object*);
HOTLINE_PYTHON void PyErr_Clear();
HOTLINE_PYTHON Object* PyErr_NoMemory();
HOTLINE_PYTHON Object* PyErr_Occurred();
HOTLINE_PYTHON Object* PyEval_EvalCodeEx(Object* code, Object* globals, Object* locals, Object* const*, int,
                                         Object* const*, int, Object* const*, int, Object*, Object* closure);
HOTLINE_PYTHON void* PyEval_GetGlobals();
HOTLINE_PYTHON Object* PyFrame_GetCode(Object*);
HOTLINE_PYTHON int PyFunction_AddWatcher(int (*)(int event, Object* function, Object*));
HOTLINE_PYTHON Object* PyFunction_GetClosure(Object*);
HOTLINE_PYTHON void* PyGILState_GetThisThreadState();
HOTLINE_PYTHON Object* PyImport_GetModuleDict();
HOTLINE_PYTHON Object* PyImport_ImportModule(const char*);
HOTLINE_PYTHON void* PyInterpreterState_Get();
HOTLINE_PYTHON void* PyInterpreterState_Main();
HOTLINE_PYTHON void* PyInterpreterState_ThreadHead(void*);
HOTLINE_PYTHON Object* PyList_GetItem(Object*, ssize_t);
HOTLINE_PYTHON int PyList_SetItem(Object*, ssize_t, Object*);
HOTLINE_PYTHON ssize_t PyList_Size(Object*);
HOTLINE_PYTHON long PyLong_AsLong(Object*);
HOTLINE_PYTHON Object* PyLong_FromLong(long);
HOTLINE_PYTHON Object* PyObject_CallMethod(Object*, const char* name, const char* format, ...);
HOTLINE_PYTHON void PyObject_Free(void*);
HOTLINE_PYTHON Object* PyObject_GetAttr(Object*, Object*);
HOTLINE_PYTHON Object* PyObject_GetAttrString(Object*, const char*);
HOTLINE_PYTHON int PyObject_SetAttrString(Object*, const char*, Object*);
HOTLINE_PYTHON Object* PyObject_Vectorcall(Object*, Object* const*, size_t, Object* keywords);
HOTLINE_PYTHON Object* PySequence_List(Object*);
HOTLINE_PYTHON Object* PySequence_Tuple(Object*);
HOTLINE_PYTHON int PySys_AddAuditHook(int (*)(const char* event, Object* arguments, void*), void*);
HOTLINE_PYTHON Object* PySys_GetObject(const char*);
HOTLINE_PYTHON Object* PyTuple_GetSlice(Object*, ssize_t, ssize_t);
HOTLINE_PYTHON Object* PyTuple_New(ssize_t);
HOTLINE_PYTHON Object* PyType_FromSpec(TypeSpec*);
HOTLINE_PYTHON Object* PyType_GenericAlloc(Object*, ssize_t);
HOTLINE_PYTHON const char* PyUnicode_AsUTF8AndSize(Object*, ssize_t*);
HOTLINE_PYTHON Object* PyUnicode_EncodeFSDefault(Object*);
HOTLINE_PYTHON Object* PyUnicode_InternFromString(const char*);
HOTLINE_PYTHON Object* Py_BuildValue(const char*, ...);
HOTLINE_PYTHON FrameEvaluator _PyInterpreterState_GetEvalFrameFunc(void*);
HOTLINE_PYTHON void _PyInterpreterState_SetEvalFrameFunc(void*, FrameEvaluator);
}
#undef HOTLINE_PYTHON
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

}  // namespace hotline::pycount
