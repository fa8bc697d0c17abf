#pragma once

#include "runtimes/python/binary.h"
#include "unwind/walk.h"

// Finding a sampled thread's PyThreadState, and what that says of the thread.
//
// No thread-local variable serves: one is null while the GIL is released, and the others differ with the
// version, the C library and how libpython was loaded. But a state's thread_id is the thread pointer. So the
// recipe looks for that in the interpreters' lists, until it is given the address as the thread's value.

namespace hotline::python {

inline constexpr unsigned kStateValue = 0;

// Copies the state, and runs `then` on it and its innermost frame, unless the thread runs no Python.
void copy_thread_state(Recipe& recipe, const Vm& vm,
                       const std::function<void(Recipe::Value state, Recipe::Value frame)>& then);

class PythonThread {
 public:
  // Nothing if the thread runs no Python.
  static std::optional<PythonThread> in(const Walk& walk, const Vm& vm);

  Address address() const { return record_.address; }
  Address operator[](Pointer field) const { return record_[field]; }
  Address innermost_frame() const;
  // Whether this is the thread that collects garbage.
  bool is_collecting() const;
  // The GIL, if the thread sleeps on one of its futexes; else 0.
  Address awaited_gil() const;

 private:
  PythonThread(const Walk& walk, const Vm& vm, kit::Record record) : walk_(walk), vm_(vm), record_(record) {}
  Address gil(const Memory& memory) const;

  const Walk& walk_;
  const Vm& vm_;
  kit::Record record_;
};

}  // namespace hotline::python
