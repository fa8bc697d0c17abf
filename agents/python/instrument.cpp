#include "python/instrument.h"

#include "python/counters.h"
#include "python/rewrite.h"

namespace hotline::pycount {
namespace {

using count::PythonField;
using count::PythonPlan;

const count::PythonDialect* dialect = nullptr;
const count::Hints* wanted_code = nullptr;
Object* counter_type = nullptr;

// Looking an attribute up is much quicker by a string that is kept.
struct Names {
  Object* code = PyUnicode_InternFromString("co_code");
  Object* exception_table = PyUnicode_InternFromString("co_exceptiontable");
  Object* stack_size = PyUnicode_InternFromString("co_stacksize");
  Object* replace = PyUnicode_InternFromString("replace");
  Object* replaced =
      Py_BuildValue("(OOONN)", code, exception_table, stack_size, PyUnicode_InternFromString("co_linetable"),
                    PyUnicode_InternFromString("co_consts"));
};
const Names* names = nullptr;

// A counter's body is a pointer to its slot. These run for every count, so they know the layout by heart.
constexpr size_t kHeaderWithGil = 16;
constexpr size_t kFreeThreadedHeader = 32;

Object* count_in_311(Object* counter) {
  ++*field_at<int64_t*>(counter, kHeaderWithGil);
  ++_Py_NoneStruct.references;  // Later it is immortal.
  return &_Py_NoneStruct;
}

Object* count_with_gil(Object* counter) {
  ++*field_at<int64_t*>(counter, kHeaderWithGil);
  return &_Py_NoneStruct;
}

Object* count_without_gil(Object* counter) {
  std::atomic_ref(*field_at<int64_t*>(counter, kFreeThreadedHeader)).fetch_add(1, std::memory_order_relaxed);
  return &_Py_NoneStruct;
}

// A stub asks `position in original`. From 3.14 that is no object, but a number above two bits of tag
// (Include/internal/pycore_stackref.h).
int count_exception(Object* self, Object* position) {
  const Original& original = body_of<Original>(self);
  const uint64_t unit =
      dialect->minor >= 14 ? reinterpret_cast<uintptr_t>(position) >> 2 : PyLong_AsLong(position);
  counters->add_departures(original.first_slot, original.units, unit, 1);
  return 0;
}

void free_original(Object* self) {
  const Original original = body_of<Original>(self);
  PyObject_Free(self);
  delete original.plan;
  Py_DecRef(original.code);
  Py_DecRef(original_type);
}

void free_counter(Object* self) {
  PyObject_Free(self);
  Py_DecRef(counter_type);
}

template <typename Function>
Object* make_type(const char* name, size_t body_size, int slot, Function function, void (*free)(Object*)) {
  constexpr int kDeallocSlot = 52;       // Include/typeslots.h
  constexpr unsigned kSealed = 3U << 7;  // It cannot be called or changed.
  const TypeSlot slots[] = {
      {slot, reinterpret_cast<void*>(function)}, {kDeallocSlot, reinterpret_cast<void*>(free)}, {}};
  TypeSpec spec{name, static_cast<int>(layout->size + body_size), 0, kSealed, slots};
  return Ref(PyType_FromSpec(&spec)).release();
}

Ref make_bytes(const std::string& bytes) {
  return Ref(PyBytes_FromStringAndSize(bytes.data(), std::ssize(bytes)));
}

std::string joined(Object* texts) {
  std::string all;
  for (Object* text : items_of(texts)) all.append(text_of(text)).push_back(0);
  return all;
}

// What a plan is made from.
struct Source {
  explicit Source(Object* code)
      : bytecode(PyObject_GetAttr(code, names->code)),
        exception_table(PyObject_GetAttr(code, names->exception_table)),
        constants(items_of(field_at<Object*>(code, constants_offset()))) {}

  PythonPlan plan() const {
    return {*dialect, bytes_of(bytecode.get()), bytes_of(exception_table.get()),
            static_cast<uint32_t>(constants.size())};
  }

  Ref bytecode;
  Ref exception_table;
  std::span<Object*> constants;
};

// Its record, but for the first slot.
std::string describe(Object* code, const Source& source, const PythonPlan& plan) {
  const auto member = [code](uint32_t offset) { return field_at<Object*>(code, offset); };
  std::string record;
  record.reserve(3 * bytes_of(source.bytecode.get()).size() + 256);
  protozero::pbf_builder<PythonField> out(record);
  const auto add_bytes = [&](PythonField field, Object* bytes) {
    out.add_bytes(field, as_text(bytes_of(bytes)).data(), bytes_of(bytes).size());
  };
  out.add_uint32(PythonField::minor_version, dialect->minor);
  out.add_uint32(PythonField::counters, plan.counters);
  out.add_uint32(PythonField::constants, plan.first_constant);
  out.add_string(PythonField::name, text_of(member(layout->name)));
  out.add_string(PythonField::file, text_of(member(layout->file)));
  out.add_uint32(PythonField::start_line, field_at<uint32_t>(code, layout->first_line));
  add_bytes(PythonField::bytecode, source.bytecode.get());
  add_bytes(PythonField::exception_table, source.exception_table.get());
  add_bytes(PythonField::line_table, member(layout->line_table));
  out.add_string(PythonField::names, joined(member(layout->names)));
  out.add_string(PythonField::variables, joined(member(layout->variable_names)));
  return record;
}

Ref counted_or_same(Object* object);

Ref counted_copy(Object* code) {
  const Source source(code);
  const PythonPlan plan = source.plan();
  const Rewritten rewritten = rewrite(plan, bytes_of(field_at<Object*>(code, layout->line_table)));
  const uint32_t first_slot = counters->slots_for(describe(code, source, plan), 1 + plan.counters);

  const Ref constants(PyTuple_New(plan.first_constant + plan.counters + 1));
  auto next = items_of(constants.get()).begin();
  for (Object* constant : source.constants) *next++ = counted_or_same(constant).release();
  for (uint32_t counter = 0; counter < plan.counters; ++counter) {
    *next = Ref(PyType_GenericAlloc(counter_type, 0)).release();
    body_of<int64_t*>(*next++) = counters->slot(first_slot + 1 + counter);
  }
  *next = Ref(PyType_GenericAlloc(original_type, 0)).release();
  body_of<Original>(*next) = {Ref::share(code).release(), first_slot, plan.units()};

  const long stack_size = PyLong_AsLong(Ref(PyObject_GetAttr(code, names->stack_size)).get());
  const Ref parts[] = {make_bytes(rewritten.code), make_bytes(rewritten.exception_table),
                       Ref(PyLong_FromLong(stack_size + Rewritten::kMoreStack)),
                       make_bytes(rewritten.line_table)};
  Object* const arguments[] = {parts[0].get(), parts[1].get(), parts[2].get(), parts[3].get(),
                               constants.get()};
  return Ref(
      PyObject_Vectorcall(Ref(PyObject_GetAttr(code, names->replace)).get(), arguments, 0, names->replaced));
}

// Code that holds wanted code must be copied anyway.
bool is_wanted(Object* object) {
  return type_of(object) == &PyCode_Type &&
         (wanted_code->allow_all() || wanted_code->allow(text_of(field_at<Object*>(object, layout->name))) ||
          std::ranges::any_of(items_of(field_at<Object*>(object, constants_offset())), is_wanted));
}

Ref counted_or_same(Object* object) {
  try {
    return original_of(object) == nullptr && is_wanted(object) ? counted_copy(object) : Ref::share(object);
  } catch (const std::exception& error) {
    const char* name = PyUnicode_AsUTF8AndSize(field_at<Object*>(object, layout->name), nullptr);
    PyErr_Clear();
    if (!counters->results().leave_out(
            fmt::format("its bytecode could not be given counters: {}", error.what()),
            name != nullptr ? name : "?", count::Absence::of_code)) {
      counters->give_up();
    }
    return Ref::share(object);
  }
}

// Programs run one code object many times, as with eval() in a loop. Code is not collected in cycles, so it
// cannot hold the copy that holds it.
class RecentCopies {
 public:
  Ref find(Object* code) {
    const std::lock_guard lock(mutex_);
    const auto found = copies_.find(code);
    return found != copies_.end() ? Ref::share(found->second.get()) : Ref();
  }

  void add(Object* code, Ref copy) {
    constexpr size_t kMost = 4096;
    std::unordered_map<Object*, Ref> dropped;  // After the lock: a weak reference's callback may run.
    const std::lock_guard lock(mutex_);
    if (copies_.size() == kMost) dropped.swap(copies_);
    copies_.try_emplace(code, std::move(copy));
  }

 private:
  std::mutex mutex_;
  std::unordered_map<Object*, Ref> copies_;
};

}  // namespace

const PythonPlan& Original::whole_plan() {
  const std::atomic_ref kept(plan);
  if (const PythonPlan* none = nullptr; kept == nullptr) {
    const auto* made = new PythonPlan(Source(code).plan());
    if (!kept.compare_exchange_strong(none, made)) delete made;
  }
  return *kept;
}

void start_instrumenting(const count::Hints& wanted) {
  constexpr int kNegativeSlot = 30;
  constexpr int kContainsSlot = 41;
  dialect = new count::PythonDialect(layout->minor());
  wanted_code = &wanted;
  names = new Names;
  const auto count = layout->is_free_threaded ? count_without_gil
                     : layout->minor() == 11  ? count_in_311
                                              : count_with_gil;
  counter_type = make_type("hotline.Counter", sizeof(int64_t*), kNegativeSlot, count, free_counter);
  original_type =
      make_type("hotline.Original", sizeof(Original), kContainsSlot, count_exception, free_original);
}

Ref with_counters(Object* code) {
  static RecentCopies& recent = *new RecentCopies;
  Ref copy = recent.find(code);
  if (copy.get() != nullptr) return copy;
  copy = counted_or_same(code);
  counters->flush();
  recent.add(code, Ref::share(copy.get()));
  return copy;
}

}  // namespace hotline::pycount
