#include "runtimes/python/frame_recipe.h"

#include "runtimes/python/objects.h"
#include "runtimes/python/tasks.h"
#include "runtimes/python/thread_state.h"

// A sample copies the thread's state, every frame, and for each frame what tells its code from an earlier one
// at the same address:
//
//   state ─▶ frame ─▶ caller's frame ─▶ …
//              └─▶ code: from 3.12 its version number; before, its header, its name and its file

namespace hotline::python {
namespace {

class FrameRecipe {
 public:
  FrameRecipe(const Vm& vm, Detail detail, const Tasks& tasks)
      : vm_(vm), layout_(vm.layout()), detail_(detail), tasks_(tasks) {}

  Recipe write() {
    copy_thread_state(recipe_, vm_, [&](Value state, Value innermost) {
      constexpr uint32_t kMostStackBytes = 32 << 10;
      // One block holds all but generators' frames, and saves a read for each.
      if (layout_.stack_chunk != 0) {
        const Value chunk = layout_.stack_chunk.load(recipe_, state);
        recipe_.copy_block(chunk, layout_.stack_top.load(recipe_, state), kMostStackBytes);
      }
      copy_frames(innermost);
      tasks_.copy_running_task(recipe_, state);
    });
    return recipe_;
  }

 private:
  using Value = Recipe::Value;
  using Variable = Recipe::Variable;
  using enum Recipe::Test;

  void copy_frames(Value innermost) {
    const Variable latest_file = recipe_.variable(0);
    const Variable running = recipe_.variable(0);
    const Value known_module = recipe_.thread_value(kKnownModuleValue);
    recipe_.follow(innermost, layout_.caller, kMostFrames, [&](Value frame) {
      recipe_.copy(frame, 0, layout_.frame_size());
      unless_entry_frame(frame, [&] {
        const Value code = recipe_.load(frame, layout_.code, sizeof(Address), kReferenceMask);
        recipe_.when(running, equal, 0, [&] { recipe_.assign(running, frame); });
        tasks_.copy_task_of_handle(recipe_, frame, code);
        if (detail_ == Detail::every_frame) return copy_details(code, latest_file);
        const Value flags = copy_identity(code, latest_file);
        recipe_.when(flags, equal, 0, [&] {
          recipe_.when(code, different, known_module, [&] { copy_details(code, latest_file); });
        });
      });
    });
    const Value code = recipe_.load(running, layout_.code, sizeof(Address), kReferenceMask);
    // The opcode as it is now: the interpreter keeps specialising it.
    if (layout_.minor() > 10) recipe_.copy(recipe_.load(running, layout_.position), 0, kUnitBytes);
    if (detail_ != Detail::every_frame) copy_details(code, latest_file);
  }

  void unless_entry_frame(Value frame, const Recipe::Body& then) {
    if (!layout_.has_entry_frames()) return then();
    recipe_.when(layout_.owner.load(recipe_, frame), below, kOwnedByInterpreter, then);
  }

  // Gives kIsFunction or 0.
  Value copy_identity(Value code, Variable latest_file) {
    recipe_.copy(code, layout_.identity_start(), layout_.identity_size());
    const Value flags = recipe_.load(code, layout_.flags, sizeof(uint32_t), kIsFunction);
    if (layout_.code_version == 0) copy_names(code, latest_file);
    return flags;
  }

  void copy_names(Value code, Variable latest_file) {
    constexpr uint32_t kUsualName = 64;
    constexpr uint32_t kUsualPath = 144;
    const Value file = layout_.file.load(recipe_, code);
    copy_text(recipe_, layout_, layout_.name.load(recipe_, code), kUsualName);
    recipe_.when(file, different, latest_file, [&] {
      recipe_.assign(latest_file, file);
      copy_text(recipe_, layout_, file, kUsualPath);
    });
  }

  void copy_details(Value code, Variable latest_file) {
    constexpr uint32_t kUsualTable = 256;
    constexpr uint32_t kLongTable = 2 << 10;
    constexpr uint32_t kHugeTable = 12 << 10;
    recipe_.copy(code, 0, layout_.code_size());
    const Value table = layout_.line_table.load(recipe_, code);
    copy_names(code, latest_file);
    recipe_.copy(table, 0, layout_.bytes + kUsualTable);
    const Value size = layout_.size.load(recipe_, table);
    recipe_.when(kUsualTable, below, size, [&] {
      recipe_.when(
          kLongTable, below, size, [&] { recipe_.copy(table, 0, layout_.bytes + kHugeTable); },
          [&] { recipe_.copy(table, 0, layout_.bytes + kLongTable); });
    });
  }

  const Vm& vm_;
  const Layout& layout_;
  const Detail detail_;
  const Tasks& tasks_;
  Recipe recipe_;
};

}  // namespace

Recipe make_recipe(const Vm& vm, Detail detail, const Tasks& tasks) {
  return FrameRecipe(vm, detail, tasks).write();
}

}  // namespace hotline::python
