#include "runtimes/python/tasks.h"

#include "runtimes/kit/task_names.h"
#include "runtimes/python/objects.h"

namespace hotline::python {

// Py_AsyncioModuleDebugOffsets of Modules/_asynciomodule.c, in 3.14 and 3.15.
bool Tasks::look_at(const Mapping& mapping) {
  constexpr Pointer kTaskName = 8;
  constexpr Pointer kRunningTask = 88;
  constexpr size_t kSize = 104;
  if (layout_.task_name != 0 || running_task_ != 0 || !mapping.image || !mapping.image->elf) return false;
  const ElfSection* section = mapping.image->elf->section(".AsyncioDebug");
  if (section == nullptr || section->bytes.size() < kSize) return false;
  const kit::Record offsets{.bytes = section->bytes};
  name_ = offsets[kTaskName];
  running_task_ = offsets[kRunningTask];
  return true;
}

bool Tasks::learn_of_handle(const ChainedFrame& frame) {
  return layout_.handle_callback != 0 && std::exchange(handle_code_, frame.code) != frame.code;
}

void Tasks::copy_running_task(Recipe& recipe, Recipe::Value state) const {
  if (running_task_ == 0) return;
  recipe.copy(state, running_task_, sizeof(Address));
  copy_task(recipe, running_task_.load(recipe, state));
}

void Tasks::copy_task_of_handle(Recipe& recipe, Recipe::Value frame, Recipe::Value code) const {
  if (handle_code_ == 0) return;
  recipe.when(code, Recipe::Test::equal, handle_code_, [&] {
    recipe.copy(frame, layout_.locals, sizeof(Address));
    const Recipe::Value handle = layout_.locals.load(recipe, frame);
    recipe.copy(handle, layout_.handle_callback, sizeof(Address));
    const Recipe::Value callback = layout_.handle_callback.load(recipe, handle);
    recipe.copy(callback, 0, layout_.bound_self.end());
    const Recipe::Variable task = layout_.step_task.load(recipe, callback);
    recipe.when(layout_.type.load(recipe, callback), Recipe::Test::equal,
                vm_.bias + vm_.binary.bound_function_type,
                [&] { recipe.assign(task, layout_.bound_self.load(recipe, callback)); });
    copy_task(recipe, task);
  });
}

void Tasks::copy_task(Recipe& recipe, Recipe::Value task) const {
  constexpr uint32_t kUsualBytes = 128;
  recipe.when(task, Recipe::Test::different, 0, [&] {
    recipe.copy(task, 0, name_.end());
    copy_text(recipe, layout_, name_.load(recipe, task), kUsualBytes);
  });
}

Address Tasks::task_of_handle(const Memory& sample, const ChainedFrame& frame) const {
  const Address handle = layout_.locals.read(sample, frame.address).value_or(0);
  const Address callback = layout_.handle_callback.read(sample, handle).value_or(0);
  const bool is_bound = layout_.type.read(sample, callback) == vm_.bias + vm_.binary.bound_function_type;
  return (is_bound ? layout_.bound_self : layout_.step_task).read(sample, callback).value_or(0);
}

Tasks::Kind Tasks::kind_of(const Memory& sample, Address object) {
  constexpr size_t kMostTypes = 1000;
  constexpr std::pair<std::string_view, Kind> kKinds[] = {
      {"_asyncio.Task", Kind::task}, {"str", Kind::text}, {"int", Kind::number}};
  const std::optional<Address> type = layout_.type.read(sample, object);
  if (!type) return Kind::other;
  if (kinds_.size() > kMostTypes) kinds_.clear();
  const auto [known, is_new] = kinds_.try_emplace(*type);
  if (!is_new) return known->second;
  try {
    const LiveObjects objects(live_, layout_);
    for (const auto& [name, kind] : kKinds) {
      if (objects.is_kind_of(*type, name)) return known->second = kind;
    }
  } catch (const kit::BadStructure&) {
    return Kind::other;
  }
  return Kind::other;
}

void Tasks::name_task(Walk& walk, const PythonThread& thread, const ChainedFrame* handle) {
  const SnapshotMemory& sample = walk.memory();
  const Address task = running_task_ != 0 ? running_task_.read(sample, thread.address()).value_or(0)
                       : handle != nullptr && handle_code_ != 0 ? task_of_handle(sample, *handle)
                                                                : 0;
  if (task == 0 || kind_of(sample, task) != Kind::task) return;
  const Address object = name_.read(sample, task).value_or(0);
  const Kind kind = kind_of(sample, object);
  // From 3.12 a task that was given no name keeps just its number.
  const auto number = kind == Kind::number ? read_small_number(sample, layout_, object) : std::nullopt;
  const auto name = number               ? fmt::format("Task-{}", *number)
                    : kind == Kind::text ? read_text(sample, layout_, object)
                                         : std::nullopt;
  if (!name) return;
  if (*name != latest_.first) latest_ = {*name, kit::task_of_name(*name)};
  walk.set_task(latest_.second);
}

}  // namespace hotline::python
