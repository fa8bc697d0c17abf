#include "runtimes/ruby/threads.h"

#include "runtimes/ruby/frame_recipe.h"

namespace hotline::ruby {

// A new thread enters the VM's list a moment after the kernel has made it, and some never do.
void Threads::poll() {
  constexpr int kLooks = 5;
  const auto& living = host_.target().thread_names;
  absl::erase_if(known_, [&](const auto& each) { return !living.contains(each.first); });
  for (const auto& [tid, name] : living) {
    if (known_.try_emplace(tid).second) looks_left_ = kLooks;
  }
  if (looks_left_ == 0) return;
  --looks_left_;
  try {
    find_thread_pointers();
  } catch (const kit::BadStructure&) {
    return;  // The list has changed under us.
  }
}

// A pthread_t is the thread pointer, in glibc and in musl. The list is a ring, whose head is no thread.
void Threads::find_thread_pointers() {
  constexpr int kMostThreads = 1 << 14;
  const Layout::Thread& fields = vm_.layout().thread;
  const kit::VmMemory memory(host_.target().memory);
  const Address main = memory.get(vm_.heap.vm, kMainThread);
  Address thread = main;
  for (int count = 0; count == 0 || (thread != main && count < kMostThreads);
       ++count, thread = memory.get(thread, kNextThread)) {
    if (memory.get(thread, kVmOfThread) != vm_.heap.vm) continue;
    if (fields.native.offset != 0 && memory.get(thread, fields.native) == 0) continue;
    const uint32_t noted_tid = vm_.native_field(memory, thread, fields.tid);
    // The main thread's may be unset, or from before a fork.
    const uint32_t tid = thread == main && !known_.contains(noted_tid) ? host_.target().pid : noted_tid;
    const auto known = known_.find(tid);
    if (known == known_.end() || known->second.values[kContextSlot] != 0) continue;
    const Address thread_pointer = vm_.native_field(memory, thread, fields.pthread);
    const Address slot = vm_.context.address(memory, thread_pointer).value_or(0);
    const auto context = memory.read<Context>(memory.read<Address>(slot).value_or(0));
    if (!context || context->thread != thread) continue;
    known->second.thread_pointer = thread_pointer;
    known->second.values[kContextSlot] = slot;
    host_.set_thread_values(tid, known->second.values);
  }
}

void Threads::on_rename(uint32_t tid) {
  if (const auto known = known_.find(tid); known != known_.end()) known->second.name = 0;
}

Address Threads::context_slot(uint32_t tid) const {
  const auto known = known_.find(tid);
  return known == known_.end() ? 0 : known->second.values[kContextSlot];
}

void Threads::on_sample(const Snapshot& snapshot, const Context& context, const kit::Record& thread,
                        const Objects& objects) {
  constexpr uint64_t kFarthestThreadPointer = 16 << 10;
  const auto entry = known_.find(snapshot.tid);
  if (entry == known_.end()) return;
  Known& known = entry->second;
  const Value name = thread[vm_.layout().thread.name];
  if (std::exchange(known.name, name) != name) read_name(snapshot.tid, name, objects);

  // Each sample would otherwise copy the megabyte of a VM stack that lies on the C stack.
  const Address end = snapshot.thread_pointer != 0 ? snapshot.thread_pointer : known.thread_pointer;
  if (end - context.end() > kFarthestThreadPointer || snapshot.registers.sp() > context.stack ||
      known.values[RECIPE_STACK_TOP_VALUE] == context.stack) {
    return;
  }
  known.values[RECIPE_STACK_TOP_VALUE] = context.stack;
  known.values[kStackEnd] = end;
  host_.set_thread_values(snapshot.tid, known.values);
}

// Ruby gives the kernel 14 bytes of a long name, and a star.
void Threads::read_name(uint32_t tid, Value name, const Objects& objects) {
  constexpr size_t kKeptByKernel = 14;
  const auto kernels = host_.target().thread_names.find(tid);
  if (kernels == host_.target().thread_names.end() || kernels->second.size() < kKeptByKernel) return;
  std::string text = attempt([&] { return objects.string(name); }).value_or("");
  if (text.starts_with(kernels->second.substr(0, kKeptByKernel))) host_.name_thread(tid, std::move(text));
}

}  // namespace hotline::ruby
