#include "runtimes/python/python_process.h"

#include "runtimes/kit/calm.h"
#include "runtimes/python/frame_recipe.h"
#include "runtimes/python/stack_merger.h"
#include "runtimes/python/tasks.h"
#include "runtimes/python/trampolines_x86_64.h"
#include "unwind/lock_finder.h"

namespace hotline::python {
namespace {

// A short script may be gone before its samples are read, so the first ones carry all their details. So do as
// many after any code was gone too soon.
constexpr int kDetailedSamples = 200;

class PythonProcess final : public RuntimeProcess, public LockFinder {
 public:
  PythonProcess(RuntimeHost& host, const Mapping& mapping, std::shared_ptr<Shared> shared)
      : host_(host), image_(mapping.image), shared_(std::move(shared)), vm_{shared_->binary, mapping.bias} {
    for (const Mapping& each : host_.target().mappings.all()) tasks_.look_at(each);
    write_recipe();
  }

  void poll() override {
    finder_.trim();
    const auto& alive = host_.target().thread_names;
    if (threads_.size() > alive.size())
      absl::erase_if(threads_, [&](const auto& each) { return !alive.contains(each.first); });
  }

  bool can_wait() const override { return calm_.has_set_in(); }

  void on_mapping(const Mapping& mapping) override {
    if (tasks_.look_at(mapping)) write_recipe();
  }

  void on_rename(uint32_t tid) override { threads_.erase(tid); }

  Step step(Walk& walk) override {
    return vm_.layout().minor() >= 12 ? trampolines_.step(walk) : Step::not_mine;
  }

  void finish(Walk& walk) override {
    const bool was_copied = walk.snapshot().followed_recipe;
    const std::optional<PythonThread> thread = was_copied ? PythonThread::in(walk, vm_) : std::nullopt;
    if (!thread) return merger_.label(walk, was_copied);
    if (!threads_.contains(walk.snapshot().tid)) calm_.disturb();  // Its name ends with it.
    bool is_sound = chain_.read(walk, *thread);
    if (is_sound) {
      is_sound = merger_.merge(walk, chain_, thread->is_collecting());
    } else {
      merger_.label(walk, true);
    }
    awaited_gil_ = thread->awaited_gil();
    if (awaited_gil_ != 0) walk.set_wait(WaitKind::gil);
    if (is_sound) follow_landmarks(walk, *thread);
    // In case the state itself was stale.
    if (!is_sound) set_values(walk.snapshot().tid, {});
    calm_.add_sample(walk.snapshot().time, finder_.has_learned());
    choose_detail();
  }

  std::optional<AwaitedLock> find_lock(Walk& walk) override {
    return walk.wait() == WaitKind::gil ? std::optional(AwaitedLock{"GIL", awaited_gil_}) : std::nullopt;
  }

  // internal/pycore_gil.h. The last holder stays there after it has let go.
  std::optional<LockHolder> holder_of(const AwaitedLock& gil) override {
    const Memory& memory = host_.target().memory;
    const Layout& layout = vm_.layout();
    const auto locked = layout.gil_locked.read(memory, gil.address);
    if (locked == 0) return LockHolder::nobody();
    const auto id = layout.thread_id.read(memory, layout.gil_holder.read(memory, gil.address).value_or(0));
    if (!locked || !id) return std::nullopt;
    for (const auto& [tid, known] : threads_) {
      if (known.id == id && host_.target().thread_names.contains(tid)) return LockHolder{tid};
    }
    return LockHolder::unknown("it has not yet been seen running Python");
  }

 private:
  struct KnownThread {
    Recipe::ThreadValues values{};
    Nanoseconds next_naming = 0;
    Address id = 0;  // Its pthread_t.
  };

  void write_recipe() {
    host_.set_recipe(
        make_recipe(vm_, detailed_samples_ > 0 ? Detail::every_frame : Detail::fleeting_frames, tasks_));
  }

  void choose_detail() {
    const bool was_detailed = detailed_samples_ > 0;
    detailed_samples_ = finder_.came_too_late() ? kDetailedSamples : std::max(detailed_samples_ - 1, 0);
    if (detailed_samples_ == kDetailedSamples) calm_.disturb();
    if (was_detailed != (detailed_samples_ > 0)) write_recipe();
  }

  void set_values(uint32_t tid, const Recipe::ThreadValues& values) {
    if (std::exchange(threads_[tid].values, values) != values) host_.set_thread_values(tid, values);
  }

  void follow_landmarks(Walk& walk, const PythonThread& thread) {
    const ChainedFrame* handle = nullptr;
    const ChainedFrame* thread_start = nullptr;
    const StackMerger::Landmark* program = nullptr;
    for (const StackMerger::Landmark& landmark : merger_.landmarks()) {
      if (landmark.purpose == Purpose::runs_callback && handle == nullptr) handle = &landmark.frame;
      if (landmark.purpose == Purpose::starts_thread) thread_start = &landmark.frame;
      program = landmark.purpose == Purpose::runs_module ? &landmark : nullptr;
    }
    tasks_.name_task(walk, thread, handle);
    if (handle != nullptr && tasks_.learn_of_handle(*handle)) write_recipe();

    const uint32_t tid = walk.snapshot().tid;
    Recipe::ThreadValues values{};
    values[kStateValue] = thread.address();
    // The program's own code is in all its stacks, and was read if it has its instructions.
    const bool is_known = program != nullptr && !program->function->body.empty();
    values[kKnownModuleValue] = is_known ? program->frame.code : threads_[tid].values[kKnownModuleValue];
    set_values(tid, values);
    threads_[tid].id = thread[vm_.layout().thread_id];
    if (program != nullptr && tid == host_.target().pid && !std::exchange(program_is_named_, true))
      host_.name_program(program->function->file);
    if (Nanoseconds& next = threads_[tid].next_naming; walk.snapshot().time >= next)
      next = walk.snapshot().time + (name_thread(walk, thread_start) ? kSecond : 10 * kMillisecond);
  }

  // The first frame of a thread that `threading` has started has the Thread as its `self`. False if that is
  // worth another try.
  bool name_thread(const Walk& walk, const ChainedFrame* start) {
    const uint32_t tid = walk.snapshot().tid;
    if (tid == host_.target().pid) host_.name_thread(tid, "MainThread");
    if (tid == host_.target().pid || start == nullptr) return tid == host_.target().pid;
    try {
      const Layout& layout = vm_.layout();
      const LiveObjects objects(host_.target().memory, layout);
      const std::optional<Address> copied = layout.locals.read(walk.memory(), start->address);
      const Address self =
          (copied ? *copied : objects.memory().get(start->address, layout.locals)) & kReferenceMask;
      // The thread may have ended, and another have taken its object's place.
      const auto own_id = read_small_number(objects.memory(), layout, objects.attribute(self, "_native_id"));
      const auto status = own_id == tid ? std::nullopt : host_.read_status(tid);
      if (own_id != (status ? status->own_id() : tid) || !objects.is_alive(self)) return false;
      host_.name_thread(tid, objects.text(objects.attribute(self, "_name")));
      return true;
    } catch (const kit::BadStructure&) {
      return false;
    }
  }

  RuntimeHost& host_;
  const std::shared_ptr<Image> image_;
  const std::shared_ptr<Shared> shared_;
  const Vm vm_;
  FrameChain chain_{vm_.layout()};
  CodeFinder finder_{host_.target().memory, vm_, shared_->functions};
  StackMerger merger_{host_, vm_, *image_, finder_};
  Trampolines trampolines_;
  Tasks tasks_{host_.target().memory, vm_};
  absl::flat_hash_map<uint32_t, KnownThread> threads_;
  kit::Calm calm_{host_.target()};
  int detailed_samples_ = kDetailedSamples;  // Still to come.
  bool program_is_named_ = false;
  Address awaited_gil_ = 0;  // In the latest walk.
};

}  // namespace

std::unique_ptr<RuntimeProcess> make_process(RuntimeHost& host, const Mapping& mapping,
                                             std::shared_ptr<Shared> shared) {
  return std::make_unique<PythonProcess>(host, mapping, std::move(shared));
}

}  // namespace hotline::python
