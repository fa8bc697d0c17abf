#include "runtimes/ruby/ruby_process.h"

#include <algorithm>

#include "runtimes/kit/start_up.h"
#include "runtimes/ruby/frame_recipe.h"
#include "runtimes/ruby/stack_merger.h"
#include "runtimes/ruby/threads.h"
#include "runtimes/ruby/x86_64.h"

namespace hotline::ruby {
namespace {

class RubyProcess final : public RuntimeProcess {
 public:
  RubyProcess(RuntimeHost& host, std::shared_ptr<Image> image, std::shared_ptr<Shared> shared, Vm vm)
      : host_(host), image_(std::move(image)), shared_(std::move(shared)), vm_(std::move(vm)) {
    shared_->elders.try_emplace(vm_.bias, &host_.target());
    host_.set_recipe(make_recipe(vm_));
  }
  ~RubyProcess() override {
    std::erase_if(shared_->elders, [&](const auto& each) { return each.second == &host_.target(); });
  }

  void poll() override { threads_.poll(); }
  void on_rename(uint32_t tid) override { threads_.on_rename(tid); }

  void begin(Walk& walk) override {
    const Snapshot& snapshot = walk.snapshot();
    activity_ = Activity::none;
    context_ = !snapshot.followed_recipe      ? std::nullopt
               : snapshot.thread_pointer != 0 ? vm_.context.read(walk.memory(), snapshot.thread_pointer)
                                              : walk.memory().word(threads_.context_slot(snapshot.tid));
  }

  // ZJIT's code keeps frame pointers, so the native unwinder can leave it.
  Step step(Walk& walk) override {
    const Mapping* mapping = walk.mapping();
    if ((mapping != nullptr && mapping->image) || context_.value_or(0) == 0) return Step::not_mine;
    const WalkedFrame frame{walk.frame_for(jit_code_).location, true, nullptr, walk.pc(), walk.sp()};
    if (vm_.zjit_entry != 0 && walk.memory().word(vm_.zjit_entry).value_or(0) != 0) {
      const size_t index = walk.frames().size();
      const Step step = walk.step_native();
      walk.frames().resize(index);
      add_jit_frame(walk, frame);
      return step;
    }
    const bool is_innermost = std::ranges::none_of(walk.frames(), &WalkedFrame::vm_frame);
    const JitExit exit = leave_yjit_code(walk, *image_, *context_);
    if (exit == JitExit::none) return Step::not_mine;
    if (exit == JitExit::from_compiler && is_innermost) activity_ = Activity::jit_compiler;
    add_jit_frame(walk, frame);
    return Step::stepped;
  }

  void finish(Walk& walk) override {
    auto context = walk.memory().read<Context>(context_.value_or(0));
    const auto thread =
        kit::Record::in(walk.memory(), context ? context->thread : 0, vm_.layout().thread.name.end());
    const auto heap = vm_.heap.read(walk.memory());
    const bool is_in_jit_code = !walk.frames().empty() && walk.frames()[0].vm_frame;
    const Execution execution = merger_.survey(walk, has_seen_jit_);
    if (!context || !thread || !heap || (*thread)[kVmOfThread] != vm_.heap.vm)
      return merger_.mark_missing_frames();

    const Snapshot& snapshot = walk.snapshot();
    const Layout::Thread& fields = vm_.layout().thread;
    if (is_in_jit_code && is_between_frames(walk, vm_.layout(), *context))
      context->frame += vm_.layout().frame_size;
    finder_.begin(snapshot.time, *heap);
    threads_.on_sample(walk, *context, *thread, finder_.objects());
    stack_.read(walk, *context, execution);

    const Address next_in_queue = (*thread)[fields.next_in_queue];
    const bool is_queued = next_in_queue != 0 && next_in_queue != thread->address + fields.next_in_queue;
    if (is_queued) walk.set_wait(WaitKind::gil);
    const bool holds_gvl = !snapshot.waiting && !is_queued && (*thread)[fields.blocking_region] == 0;
    if (stack_.is_compiling()) activity_ = Activity::compiler;
    if (heap->is_collecting && holds_gvl) activity_ = Activity::collector;
    merger_.merge(walk, stack_, activity_);
    if (!stack_.main_file().empty() && !std::exchange(is_program_named_, true))
      host_.name_program(stack_.main_file());
  }

 private:
  void add_jit_frame(Walk& walk, const WalkedFrame& frame) {
    walk.frames().push_back(frame);
    if (std::exchange(has_seen_jit_, true)) return;
    host_.note(
        "Ruby's JIT does not say which line it runs, so that time has its method alone; for lines, profile "
        "with the JIT off");
  }

  RuntimeHost& host_;
  const std::shared_ptr<Image> image_;
  const std::shared_ptr<Shared> shared_;
  const Vm vm_;
  Threads threads_{host_, vm_};
  CodeFinder finder_{host_, vm_, *shared_};
  CallStack stack_{vm_, shared_->functions, finder_};
  StackMerger merger_{vm_, *image_};
  const Site jit_code_{named_frame("[JIT code]", FrameKind::stub, kRuby)};
  bool has_seen_jit_ = false;
  bool is_program_named_ = false;

  // Of the sample at hand.
  std::optional<Address> context_;
  Activity activity_{};
};

}  // namespace

std::unique_ptr<RuntimeProcess> make_process(RuntimeHost& host, const Mapping& mapping,
                                             const std::shared_ptr<Shared>& shared) {
  constexpr int kMostFailuresOnceStarted = 10;
  // It is set when Ruby reads its options, after all that Vm::find() looks at.
  const Address program_name = exported(*mapping.image->elf, "rb_argv0").start + mapping.bias;
  auto attempt = [&host, mapping, shared, program_name,
                  failures = 0](bool) mutable -> std::unique_ptr<RuntimeProcess> {
    const bool has_started = host.target().memory.read<Value>(program_name).value_or(0) != 0;
    try {
      std::optional<Vm> vm = Vm::find(host.target(), mapping, *shared);
      return vm ? std::make_unique<RubyProcess>(host, mapping.image, shared, std::move(*vm)) : nullptr;
    } catch (const kit::BadStructure& part) {
      if (has_started && ++failures > kMostFailuresOnceStarted) throw Error(part.what());
      throw;
    }
  };
  const auto refusal = [shared](std::string_view part) {
    return fmt::format(
        "{} is not laid out as that version's source says, in {}, so only its native frames can be shown",
        shared->binary.name, part);
  };
  return kit::await_start(host, {kit::Looks(host.now(), kSecond, 100 * kMillisecond), attempt, refusal});
}

}  // namespace hotline::ruby
