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
      copy_running_frame(innermost);
      copy_frames(innermost);
      tasks_.copy_running_task(recipe_, state);
    });
    return recipe_;
  }

 private:
  using Value = Recipe::Value;
  using Variable = Recipe::Variable;
  using enum Recipe::Test;

  // Each step here is paid for each frame, while the target stands still.
  void copy_frames(Value innermost) {
    constexpr uint32_t kUsualFrames = 100;
    const Variable latest_file = recipe_.variable(0);
    const Variable last = recipe_.variable(0);
    const Value known_module = recipe_.thread_value(kKnownModuleValue);
    follow_frames(innermost, kUsualFrames, last, [&](Value code) {
      if (detail_ == Detail::every_frame) return copy_details(code);
      recipe_.when(copy_identity(code, latest_file), equal, 0,
                   [&] { recipe_.when(code, different, known_module, [&] { copy_details(code); }); });
    });
    const Value rest = layout_.caller.load(recipe_, last);
    recipe_.when(rest, different, 0, [&] { copy_deep_frames(rest, last, latest_file); });
  }

  // A stack this deep is most likely a recursion, so the sample's room lasts if each function is copied once.
  void copy_deep_frames(Value first, Variable last, Variable latest_file) {
    constexpr size_t kLongestCycle = 8;
    std::vector<Variable> recent;
    while (recent.size() < kLongestCycle) recent.push_back(recipe_.variable(0));
    follow_frames(first, kMostFrames, last, [&](Value code) {
      const std::function<void(size_t)> unless_among = [&](size_t from) {
        if (from < kLongestCycle)
          return recipe_.when(code, different, recent[from], [&] { unless_among(from + 1); });
        for (size_t older = kLongestCycle - 1; older > 0; --older)
          recipe_.assign(recent[older], recent[older - 1]);
        recipe_.assign(recent[0], code);
        copy_identity(code, latest_file);
      };
      unless_among(0);
    });
  }

  void follow_frames(Value first, uint32_t most, Variable last, const std::function<void(Value)>& each_code) {
    recipe_.follow(first, layout_.caller, most, [&](Value frame) {
      recipe_.assign(last, frame);
      recipe_.copy(frame, 0, layout_.frame_size());
      unless_entry_frame(frame, [&] {
        const Value code = code_of(frame);
        each_code(code);
        tasks_.copy_task_of_handle(recipe_, frame, code);
      });
    });
  }

  void copy_running_frame(Value innermost) {
    const Variable frame = recipe_.variable(innermost);
    if (layout_.has_entry_frames()) {
      recipe_.when(kOwnedByInterpreter - 1, below, layout_.owner.load(recipe_, frame),
                   [&] { recipe_.assign(frame, layout_.caller.load(recipe_, frame)); });
    }
    // The opcode as it is now: the interpreter keeps specialising it.
    if (layout_.minor() > 10) recipe_.copy(recipe_.load(frame, layout_.position), 0, kUnitBytes);
    if (detail_ != Detail::every_frame) copy_details(code_of(frame));
  }

  Value code_of(Value frame) { return recipe_.load(frame, layout_.code, sizeof(Address), kReferenceMask); }

  void unless_entry_frame(Value frame, const Recipe::Body& then) {
    if (!layout_.has_entry_frames()) return then();
    recipe_.when(layout_.owner.load(recipe_, frame), below, kOwnedByInterpreter, then);
  }

  // Gives kIsFunction or 0.
  Value copy_identity(Value code, Variable latest_file) {
    recipe_.copy(code, layout_.identity_start(), layout_.identity_size());
    const Value flags = recipe_.load(code, layout_.flags, sizeof(uint32_t), kIsFunction);
    if (layout_.code_version != 0) return flags;
    const Value file = layout_.file.load(recipe_, code);
    recipe_.copy(layout_.name.load(recipe_, code), 0, kNameBytes);
    recipe_.when(file, different, latest_file, [&] {
      recipe_.assign(latest_file, file);
      recipe_.copy(file, 0, kFileBytes);
    });
    return flags;
  }

  void copy_details(Value code) {
    constexpr uint32_t kLongTable = 2 << 10;
    constexpr uint32_t kHugeTable = 12 << 10;
    recipe_.copy(code, 0, layout_.code_size());
    const Value table = layout_.line_table.load(recipe_, code);
    const Value file = layout_.file.load(recipe_, code);
    copy_text(recipe_, layout_, layout_.name.load(recipe_, code), kNameBytes);
    copy_text(recipe_, layout_, file, kFileBytes);
    recipe_.copy(table, 0, layout_.bytes + kTableBytes);
    const Value size = layout_.size.load(recipe_, table);
    recipe_.when(kTableBytes, below, size, [&] {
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
