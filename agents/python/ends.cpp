#include "python/ends.h"

#include <pthread.h>

#include <csignal>

#include "python/counters.h"
#include "python/frames.h"
#include "python/objects.h"

namespace hotline::pycount {
namespace {

std::atomic<bool> frames_left = false;
std::atomic<pthread_t> forking_thread{};
// multiprocessing ends its workers with SIGTERM, unless they happen to be quicker.
bool expects_sigterm = false;

count::TableHeader& header() { return counters->header(); }
// A child of vfork(2) has its parent's table.
bool owns_table() { return header().pid == static_cast<uint32_t>(getpid()); }

void leave_frames() {
  if (!frames_left.exchange(true)) depart_from_all_threads(1);
}

void note_end(int status) {
  leave_frames();
  header().in_script = 0;
  header().exit_status = status & 0xff;
}

// `end` returns only if it fails.
template <typename End>
void end_by(int status, const End& end) {
  if (!owns_table()) return end();
  const count::TableHeader before = header();
  const bool had_left = frames_left;
  note_end(status);
  end();
  header() = before;
  if (!had_left) depart_from_all_threads(-1);
  frames_left = had_left;
}

Object* end_by_call(int status, const Call& call) {
  Object* result = nullptr;
  end_by(status, [&] { result = call.proceed(); });
  return result;
}

Object* exit_at_once(const Call& call) {
  const long status = call.count > 0 || call.keywords != nullptr ? PyLong_AsLong(call.arguments[0]) : 0;
  PyErr_Clear();
  return end_by_call(static_cast<int>(status), call);
}

// Python keeps its own list of handlers, in which this one stays SIG_DFL.
void catch_sigterm_if_fatal() {
  struct sigaction action {};
  if (sigaction(SIGTERM, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_NODEFER);
  action.sa_handler = [](int) {
    end_by(expects_sigterm ? 0 : 128 + SIGTERM, [] { std::ignore = raise(SIGTERM); });
  };
  sigaction(SIGTERM, &action, nullptr);
}

Object* fork_from_python(const Call& call) {
  forking_thread = pthread_self();
  Object* result = call.proceed();
  pthread_t self = pthread_self();
  forking_thread.compare_exchange_strong(self, {});
  return result;
}

// Only a child of os.fork() goes back into the frames that it inherits. One of subprocess's does not.
void in_child() {
  sigset_t all;
  sigset_t earlier;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &earlier);
  counters->after_fork();
  expects_sigterm = true;
  header().in_script = !frames_left && forking_thread == pthread_self();
  if (header().in_script != 0) depart_from_this_thread(-1);
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
}

// The first to be registered runs last, and then daemon threads never run again. The program may also run
// these callbacks itself.
void leave_daemon_threads_at_exit() {
  constexpr int kNoArguments = 4;
  static MethodDef method{"hotline",
                          [](Object*, Object* const*, ssize_t, Object*) {
                            if (PyEval_GetGlobals() == nullptr) leave_frames();
                            return none().release();
                          },
                          kNoArguments};
  const Ref callback(PyCMethod_New(&method, nullptr, nullptr, nullptr));
  const Ref result(PyObject_CallMethod(import_unseen("atexit").get(), "register", "O", callback.get()));
}

}  // namespace

void watch_forks_and_ends(bool is_worker) {
  expects_sigterm = is_worker;
  header().in_script = 1;
  const Ref posix = import_unseen("posix");
  wrap(posix.get(), "fork", [](const Call& call) { return fork_from_python(call); });
  wrap(posix.get(), "forkpty", [](const Call& call) { return fork_from_python(call); });
  wrap(posix.get(), "_exit", [](const Call& call) { return exit_at_once(call); });
  wrap(posix.get(), "execv", [](const Call& call) { return end_by_call(0, call); });
  wrap(posix.get(), "execve", [](const Call& call) { return end_by_call(0, call); });
  pthread_atfork(nullptr, nullptr, in_child);

  // A program that embeds Python may have kept signals to itself.
  if (Object* signals = PyDict_GetItemString(PyImport_GetModuleDict(), "_signal")) {
    catch_sigterm_if_fatal();
    wrap(signals, "signal", [](const Call& call) {
      Object* result = call.proceed();
      catch_sigterm_if_fatal();
      return result;
    });
  }

  leave_daemon_threads_at_exit();
  Py_AtExit([] {
    frames_left = true;
    header().in_script = 0;
  });
  on_exit(
      [](int status, void*) {
        if (owns_table()) note_end(status);
      },
      nullptr);
}

}  // namespace hotline::pycount
