#include "python/objects.h"

namespace hotline::pycount {

Ref::Ref(Object* owned) : object_(owned) {
  if (owned != nullptr) return;
  Object* kind = PyErr_Occurred();
  const std::string name = kind != nullptr ? field_at<const char*>(kind, layout->type_name) : "an error";
  PyErr_Clear();
  fail("Python raised {}", name);
}

Bytes bytes_of(Object* bytes) { return {&field_at<uint8_t>(bytes, layout->bytes), body_of<size_t>(bytes)}; }

std::string text_of(Object* text) {
  ssize_t size = 0;
  if (const char* utf8 = PyUnicode_AsUTF8AndSize(text, &size)) return {utf8, static_cast<size_t>(size)};
  PyErr_Clear();
  return std::string(as_text(bytes_of(Ref(PyUnicode_EncodeFSDefault(text)).get())));
}

Ref import_unseen(const char* name) {
  const bool was_loaded = PyDict_GetItemString(PyImport_GetModuleDict(), name) != nullptr;
  Ref module(PyImport_ImportModule(name));
  if (!was_loaded) PyDict_DelItemString(PyImport_GetModuleDict(), name);
  return module;
}

GetSetDef& getset_of(Object& type, std::string_view name) {
  for (GetSetDef* each = slots_of(type).getset; each != nullptr && each->name != nullptr; ++each) {
    if (each->name == name) return *each;
  }
  fail("it has no {}", name);
}

}  // namespace hotline::pycount
