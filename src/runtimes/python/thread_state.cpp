#include "runtimes/python/thread_state.h"

#include "capture/wait_kinds_x86_64.h"

namespace hotline::python {
namespace {

// internal/pycore_pystate.h: what a free-threaded build's other threads are while the world is stopped.
constexpr int32_t kAttached = 1;
constexpr int32_t kSuspended = 2;
constexpr int32_t kSuspendedAndWaiting = 4;

// An odd number, by which the copy is told from the stack's pieces.
uint32_t state_size(const Layout& layout) {
  return std::max(layout.thread_id.end(), layout.stack_top.end()) + 1;
}

uint32_t collecting_flag(const Layout& layout) {
  return layout.interpreter.collector + layout.interpreter.collecting;
}

Recipe::Variable load_innermost_frame(Recipe& recipe, const Layout& layout, Recipe::Value state) {
  if (layout.thread_frame == 0) {
    const Recipe::Value c_frame = layout.c_frame.load(recipe, state);
    return layout.c_frame_frame.load(recipe, c_frame);
  }
  const Recipe::Variable frame = layout.thread_frame.load(recipe, state);
  if (layout.base_frame != 0) {
    recipe.when(frame, Recipe::Test::equal, layout.base_frame.load(recipe, state),
                [&] { recipe.assign(frame, 0); });
  }
  return frame;
}

// Without a thread pointer, as for some waiting threads, the stack tells: a thread's descriptor is the first
// above it, and only the main thread's stack has none. The frames' anchors then confirm the choice.
void search_states(Recipe& recipe, const Vm& vm, Recipe::Variable found) {
  using enum Recipe::Test;
  constexpr uint32_t kMostInterpreters = 64;
  constexpr uint32_t kMostThreads = 4000;
  constexpr uint64_t kBeyondAll = uint64_t{1} << 62;
  const Layout& layout = vm.layout();
  const Recipe::Variable from = recipe.thread_pointer();
  const Recipe::Variable least = recipe.variable(1);
  const Recipe::Variable main_thread = layout.main_thread.load(recipe, vm.runtime());
  recipe.when(from, equal, 0, [&] {
    recipe.assign(from, recipe.from_register(kStackPointer));
    recipe.assign(least, kBeyondAll + 1);
  });
  const auto consider = [&](Recipe::Variable state) {
    const Recipe::Value id = layout.thread_id.load(recipe, state);
    const Recipe::Variable distance = recipe.add(id, from, -1);
    recipe.when(id, equal, main_thread, [&] {
      recipe.when(kBeyondAll, below, distance, [&] { recipe.assign(distance, kBeyondAll); });
    });
    recipe.when(distance, below, least, [&] {
      recipe.when(load_innermost_frame(recipe, layout, state), different, 0, [&] {
        recipe.assign(least, distance);
        recipe.assign(found, state);
      });
      recipe.when(least, equal, 0, [&] { recipe.assign(state, 0); });
    });
  };
  recipe.assign(found, 0);
  recipe.follow(layout.interpreters.load(recipe, vm.runtime()), layout.interpreter.next, kMostInterpreters,
                [&](Recipe::Value interpreter) {
                  recipe.follow(recipe.load(interpreter, layout.interpreter.threads), layout.next_thread,
                                kMostThreads, consider);
                });
}

// The flag is the whole interpreter's. The collector is the thread that holds the GIL, or without one the
// thread that has suspended its neighbour.
void copy_collector(Recipe& recipe, const Vm& vm, Recipe::Value state) {
  using enum Recipe::Test;
  const Layout& layout = vm.layout();
  const Recipe::Value interpreter = layout.thread_interpreter.load(recipe, state);
  recipe.copy(interpreter, collecting_flag(layout), sizeof(int32_t));
  recipe.when(recipe.load(interpreter, collecting_flag(layout), sizeof(int32_t)), different, 0, [&] {
    if (layout.is_free_threaded) {
      for (const Pointer link : {layout.next_thread, layout.previous_thread})
        recipe.copy(link.load(recipe, state), layout.thread_status, sizeof(int32_t));
    } else if (layout.runtime_gil != 0) {
      recipe.copy(vm.runtime(), layout.runtime_gil, layout.gil_locked.end());
    } else {
      recipe.copy(interpreter, layout.interpreter.gil, sizeof(Address));
      recipe.copy(recipe.load(interpreter, layout.interpreter.gil), 0, layout.gil_locked.end());
    }
  });
}

}  // namespace

void copy_thread_state(Recipe& recipe, const Vm& vm,
                       const std::function<void(Recipe::Value state, Recipe::Value frame)>& then) {
  using enum Recipe::Test;
  const Layout& layout = vm.layout();
  const Recipe::Variable state = recipe.thread_value(kStateValue);
  recipe.copy(state, 0, state_size(layout));
  const Recipe::Variable frame = load_innermost_frame(recipe, layout, state);
  // The state may have been freed since, as when C code takes the GIL only now and then.
  const Recipe::Value thread_pointer = recipe.thread_pointer();
  recipe.when(layout.thread_id.load(recipe, state), different, thread_pointer,
              [&] { recipe.when(thread_pointer, different, 0, [&] { recipe.assign(frame, 0); }); });
  recipe.when(frame, equal, 0, [&] {
    search_states(recipe, vm, state);
    recipe.copy(state, 0, state_size(layout));
    recipe.assign(frame, load_innermost_frame(recipe, layout, state));
  });
  recipe.when(frame, different, 0, [&] {
    then(state, frame);
    copy_collector(recipe, vm, state);
  });
}

std::optional<PythonThread> PythonThread::in(const Walk& walk, const Vm& vm) {
  const Address thread_pointer = walk.snapshot().thread_pointer;
  for (const MemoryPiece& piece : walk.snapshot().memory) {
    if (piece.bytes.size() != state_size(vm.layout())) continue;
    const PythonThread state(walk, vm, {piece.start, piece.bytes});
    if ((thread_pointer == 0 || state[vm.layout().thread_id] == thread_pointer) &&
        state.innermost_frame() != 0)
      return state;
  }
  return std::nullopt;
}

Address PythonThread::innermost_frame() const {
  const Layout& layout = vm_.layout();
  // A C frame lies on the thread's stack, which the sample has, unless it is the root and has no frames.
  if (layout.thread_frame == 0)
    return walk_.memory().word(record_[layout.c_frame] + layout.c_frame_frame).value_or(0);
  const Address frame = record_[layout.thread_frame];
  return layout.base_frame != 0 && frame == record_[layout.base_frame] ? 0 : frame;
}

Address PythonThread::gil(const Memory& memory) const {
  const Layout& layout = vm_.layout();
  if (layout.runtime_gil != 0) return vm_.runtime() + layout.runtime_gil;
  return memory.read<Address>(record_[layout.thread_interpreter] + layout.interpreter.gil).value_or(0);
}

bool PythonThread::is_collecting() const {
  const Layout& layout = vm_.layout();
  const SnapshotMemory& memory = walk_.memory();
  if (memory.read<int32_t>(record_[layout.thread_interpreter] + collecting_flag(layout)) != 1) return false;
  if (!layout.is_free_threaded) {
    const Address lock = gil(memory);
    return layout.gil_locked.read(memory, lock) == 1 && layout.gil_holder.read(memory, lock) == address();
  }
  const auto stands_still = [&](Pointer link) {
    const int32_t status = layout.thread_status.read(memory, record_[link]).value_or(kSuspended);
    return status == kSuspended || status == kSuspendedAndWaiting;
  };
  return record_[layout.thread_status] == kAttached && stands_still(layout.next_thread) &&
         stands_still(layout.previous_thread);
}

Address PythonThread::awaited_gil() const {
  const Snapshot& snapshot = walk_.snapshot();
  if (!snapshot.waiting || snapshot.wait == WaitKind::cpu) return 0;
  const Address futex = snapshot.registers.get(SystemCall::kFirstArgument).value_or(0);
  const Address lock = gil(walk_.target().memory);
  return futex - lock < vm_.layout().gil_size ? lock : 0;
}

}  // namespace hotline::python
