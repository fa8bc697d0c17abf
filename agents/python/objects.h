#pragma once

#include <span>
#include <string>

#include "python/api.h"
#include "runtimes/python/layout.h"

namespace hotline::pycount {

// This process's. It is set before anything else here is used.
inline const python::Layout* layout = nullptr;

// An owned reference.
class Ref {
 public:
  Ref() = default;
  // Throws if the call that gave it failed, and leaves no Python exception behind.
  explicit Ref(Object* owned);
  Ref(Ref&& other) noexcept : object_(other.release()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) Py_DecRef(object_);
  }

  static Ref share(Object* borrowed) {
    Py_IncRef(borrowed);
    return Ref(borrowed);
  }
  Object* get() const { return object_; }
  Object* release() { return std::exchange(object_, nullptr); }

 private:
  Object* object_ = nullptr;
};

template <typename T>
T& field_at(const void* object, size_t offset) {
  return *reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(object) + offset);
}
// What follows the header.
template <typename T>
T& body_of(const Object* object) {
  return field_at<T>(object, layout->size);
}
inline Object* type_of(const Object* object) { return field_at<Object*>(object, layout->type); }
inline TypeBody& slots_of(Object& type) { return field_at<TypeBody>(&type, layout->type_name); }
inline std::span<Object*> items_of(Object* tuple) {
  return {&field_at<Object*>(tuple, layout->tuple_items), body_of<size_t>(tuple)};
}
// co_consts is a code object's first member, and func_code a function's fifth.
inline size_t constants_offset() { return layout->size.end(); }
inline Object*& code_of(Object* function) { return (&body_of<Object*>(function))[4]; }

inline Ref attribute(Object* object, const char* name) { return Ref(PyObject_GetAttrString(object, name)); }
inline Ref none() { return Ref::share(&_Py_NoneStruct); }
Bytes bytes_of(Object* bytes);
// A file's name need not be UTF-8, and then is given as the file system has it.
std::string text_of(Object* text);
// Leaves sys.modules as it was.
Ref import_unseen(const char* name);
GetSetDef& getset_of(Object& type, std::string_view name);

// A call of a built-in function that has been wrapped.
struct Call {
  Object* proceed() const { return function(self, arguments, count, keywords); }

  decltype(MethodDef::function) function;
  Object* self;
  // Only for a function that takes METH_FASTCALL.
  Object* const* arguments;
  ssize_t count;
  Object* keywords;
};

// The function stays the same object. Each use needs a lambda of its own, whose type holds what it replaced.
template <typename Around>
void wrap(MethodDef& method, Around /*around*/) {
  static const auto kInner = method.function;
  method.function = [](Object* self, Object* const* arguments, ssize_t count, Object* keywords) {
    return Around()(Call{kInner, self, arguments, count, keywords});
  };
}

template <typename Around>
void wrap(Object* module, const char* name, Around around) {
  wrap(*body_of<MethodDef*>(attribute(module, name).get()), around);
}

}  // namespace hotline::pycount
