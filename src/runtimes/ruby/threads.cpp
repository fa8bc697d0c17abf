#include "runtimes/ruby/threads.h"

#include "runtimes/ruby/frame_recipe.h"

namespace hotline::ruby {

void Threads::poll() {
  absl::erase_if(known_, [&](const auto& each) { return !host_.target().thread_names.contains(each.first); });
}

void Threads::on_rename(uint32_t tid) {
  if (const auto known = known_.find(tid); known != known_.end()) known->second.name = 0;
}

Address Threads::context_slot(uint32_t tid) const {
  const auto known = known_.find(tid);
  return known == known_.end() ? 0 : known->second.values[kContextSlot];
}

void Threads::on_sample(const Walk& walk, const Context& context, const kit::Record& thread,
                        const Objects& objects) {
  constexpr uint64_t kFarthestThreadPointer = 16 << 10;
  const Snapshot& snapshot = walk.snapshot();
  Known& known = known_[snapshot.tid];
  const Value name = thread[vm_.layout().thread.name];
  if (std::exchange(known.name, name) != name) read_name(snapshot.tid, name, objects);
  if (snapshot.thread_pointer == 0) return;

  Recipe::ThreadValues values = known.values;
  values[kContextSlot] = vm_.context.address(walk.memory(), snapshot.thread_pointer).value_or(0);
  // Each sample would otherwise copy the megabyte of a VM stack that lies on the C stack.
  if (snapshot.thread_pointer - context.end() < kFarthestThreadPointer &&
      snapshot.registers.sp() < context.stack) {
    values[RECIPE_STACK_TOP_VALUE] = context.stack;
    values[kStackEnd] = snapshot.thread_pointer;
  }
  if (std::exchange(known.values, values) != values) host_.set_thread_values(snapshot.tid, values);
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
