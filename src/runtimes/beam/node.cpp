#include "runtimes/beam/node.h"

#include <algorithm>

#include "base/text.h"
#include "runtimes/beam/memory/node_memory.h"
#include "runtimes/beam/stack/sample_recipe.h"
#include "runtimes/beam/stack/sample_walker.h"
#include "runtimes/beam/vm/discovery.h"
#include "runtimes/kit/start_up.h"

namespace hotline::beam {
namespace {

// escript and elixir pass their script as the first argument after -extra.
std::optional<std::string> script_of(const std::vector<std::string>& arguments) {
  const auto extra = std::ranges::find(arguments, "-extra");
  const bool runs_script = std::any_of(arguments.begin(), extra, [](const std::string& argument) {
    return argument == "escript" || argument == "start_cli";
  });
  if (!runs_script || arguments.end() - extra < 2 || extra[1].starts_with('-')) return std::nullopt;
  return std::string(base_name(extra[1]));
}

// A VM that is up, and that we have found our way around.
class Node final : public RuntimeProcess {
 public:
  Node(RuntimeHost& host, const Memory& live, std::unique_ptr<Vm> vm, const kit::Looks& thread_looks)
      : host_(host), live_(live), vm_(std::move(vm)), thread_looks_(thread_looks) {
    set_recipe();
  }

  void poll() override;
  void begin(Walk& walk) override;
  Step step(Walk& walk) override { return walker_.step(walk); }
  void finish(Walk& walk) override { walker_.finish(walk); }
  Allocation on_breakpoint(const Snapshot& snapshot) override {
    if (memory_) memory_->on_breakpoint(snapshot);
    return {};
  }
  void end_profile() override {
    if (memory_) memory_->end_profile();
  }
  SiteFrames symbolize(Address address) override;
  std::vector<CodeRange> code_map() override;

 private:
  void set_recipe();
  void find_scheduler_threads();
  void start_measuring_memory();

  RuntimeHost& host_;
  const Memory& live_;
  const std::unique_ptr<Vm> vm_;
  kit::Looks thread_looks_;
  GeneratedCode code_{*vm_, live_};
  KnownNames names_{*vm_, live_};
  SampleWalker walker_{*vm_, code_, names_};
  absl::flat_hash_map<uint32_t, SchedulerThread> schedulers_;  // By thread id.
  std::optional<NodeMemory> memory_;
  int heap_layout_attempts_ = 0;
  bool copies_dictionaries_ = false;
  bool noted_waiting_ = false;
};

void Node::set_recipe() {
  ProcessCopy copy{vm_->process.size(), copies_dictionaries_};
  // An exit's hit is the last chance to name its process.
  if (memory_) copy = {memory_->process_size(), true, std::bind_front(&NodeMemory::extend, &*memory_)};
  host_.set_recipe(sample_recipe(*vm_, copy));
}

void Node::poll() {
  if (thread_looks_.is_due(host_.now())) find_scheduler_threads();
  // Only a node with short processes pays for their dictionaries.
  if (names_.missed_a_dictionary() && !std::exchange(copies_dictionaries_, true)) set_recipe();
  code_.index().poll();
  if (code_.index().take_news()) host_.hurry();
  if (host_.measures_memory() && !memory_) start_measuring_memory();
  if (memory_) memory_->poll();
}

void Node::start_measuring_memory() {
  constexpr int kMostAttempts = 100;
  if (heap_layout_attempts_ == kMostAttempts) return;
  if (const std::optional<HeapLayout> layout = HeapLayout::measure(*vm_, live_)) {
    memory_.emplace(host_, live_, *vm_, *layout, names_);
    set_recipe();
    memory_->set_breakpoints();
    for (const auto& [tid, thread] : schedulers_) memory_->add_scheduler(tid, thread.kind, thread.record);
  } else if (++heap_layout_attempts_ == kMostAttempts) {
    host_.note("cannot find the heaps in this Erlang VM's processes, so only its time is recorded");
  } else {
    host_.hurry();
  }
}

// A thread that a NIF starts inherits its scheduler's name, so the oldest of a name counts.
void Node::find_scheduler_threads() {
  const Target& target = host_.target();
  std::vector<std::pair<uint32_t, SchedulerId>> found;
  for (const auto& [tid, name] : target.thread_names) {
    const auto id = schedulers_.contains(tid) ? std::nullopt : scheduler_of_thread(name);
    if (id) found.emplace_back(tid, *id);
  }
  std::ranges::sort(found, {}, [&](const auto& thread) { return thread.first - target.pid; });  // Ids wrap.
  for (const auto& [tid, id] : found) {
    const auto record = vm_->schedulers.find(id, live_);
    if (!record ||
        std::ranges::any_of(schedulers_, [&](const auto& known) { return known.second.record == record; })) {
      continue;
    }
    if (const auto values = thread_values(*vm_, *record, live_)) {
      schedulers_[tid] = {id.kind, *record};
      host_.set_thread_values(tid, *values);
      if (memory_) memory_->add_scheduler(tid, id.kind, *record);
    }
  }
}

void Node::begin(Walk& walk) {
  if (walk.snapshot().waiting && !std::exchange(noted_waiting_, true)) {
    host_.note(
        "for Erlang, waiting time is that of the scheduler threads; a process that waits in `receive` is not "
        "shown");
  }
  const auto thread = schedulers_.find(walk.snapshot().tid);
  walker_.begin(walk, thread != schedulers_.end() ? std::optional(thread->second) : std::nullopt);
}

SiteFrames Node::symbolize(Address address) {
  CodeIndex& index = code_.index();
  CodeBlock* block = index.find(address, index.now());
  const Routine* routine = block != nullptr ? block->routine_at(address) : nullptr;
  return routine != nullptr ? block->site(*routine, address).frames() : SiteFrames{};
}

std::vector<CodeRange> Node::code_map() {
  std::vector<CodeRange> ranges;
  code_.index().for_each_block([&](const CodeBlock& block) {
    for (const Routine& routine : block.parts().routines) {
      if (routine.end == routine.start) continue;
      ranges.push_back(
          {block.parts().start + routine.start, routine.end - routine.start, block.name_of(routine)});
    }
  });
  return ranges;
}

}  // namespace

std::unique_ptr<RuntimeProcess> await_node(RuntimeHost& host, const Memory& live, const Emulator& emulator) {
  // A VM has started its threads and loaded its first modules well within that time.
  const kit::Looks looks(host.now(), 3 * kSecond, 500 * kMillisecond);
  const auto attempt = [&host, &live, emulator, looks](bool /*is_overdue*/) {
    std::unique_ptr<Vm> vm;
    try {
      vm = discover_vm(*emulator.release, live, emulator.data, emulator.data_size);
    } catch (const Error& missing) {
      throw kit::BadStructure(missing.what());
    }
    // While its binary is first mapped, a process has no arguments yet.
    const std::vector<std::string> arguments = host.read_arguments();
    if (auto script = script_of(arguments)) host.name_program(std::move(*script));
    vm->origins = {host.target(), arguments};
    return std::make_unique<Node>(host, live, std::move(vm), looks);
  };
  const auto refusal = [number = emulator.release->number](std::string_view missing) {
    return fmt::format(
        "cannot read this build of Erlang/OTP {}, as {} could not be found; only its native frames are "
        "recorded",
        number, missing);
  };
  return kit::await_start(host, {looks, attempt, refusal});
}

}  // namespace hotline::beam
